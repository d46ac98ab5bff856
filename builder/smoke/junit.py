"""Results as JUnit XML: a suite for each cell, and a case for each probe."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from builder.results import Result
from builder.smoke.outcomes import Outcome

_NOT_XML = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result]) -> str:
    root = Element("testsuites", name="builder test")
    root.extend(map(_suite, results))
    ElementTree.indent(root)
    return _NOT_XML.sub("", ElementTree.tostring(root, encoding="unicode", xml_declaration=True)) + "\n"


def _outcomes(result: Result) -> list[Outcome]:
    if not result.tests:
        return [Outcome("test", "failed" if result.status == "failed" else "skipped", result.note)]
    why_not = result.tests["not_on_hardware"]
    hardware = [Outcome("hardware", "skipped", f"not run on hardware: {why_not}")] if why_not else []
    return [*(Outcome(**probe) for probe in result.tests["probes"]), *hardware]


def _suite(result: Result) -> Element:
    outcomes = _outcomes(result)
    statuses = [outcome.status for outcome in outcomes]
    counts = {"tests": len(outcomes), "failures": statuses.count("failed"), "skipped": statuses.count("skipped")}
    suite = Element("testsuite", {"name": result.id, "errors": "0", **{name: str(n) for name, n in counts.items()}})
    suite.set("time", f"{sum(outcome.seconds for outcome in outcomes):.2f}")
    gpu = (result.tests or {}).get("gpu") or {}
    facts = {"digest": result.digest, "evidence": " ".join(result.evidence), **{f"gpu.{k}": v for k, v in gpu.items()}}
    SubElement(suite, "properties").extend(Element("property", name=k, value=v) for k, v in facts.items() if v)
    for outcome in outcomes:
        case = SubElement(suite, "testcase", classname=result.id, name=outcome.name, time=f"{outcome.seconds:.2f}")
        if outcome.status == "passed":
            SubElement(case, "system-out").text = outcome.summary
        else:
            tag = "failure" if outcome.status == "failed" else "skipped"
            SubElement(case, tag, message=outcome.summary).text = outcome.log
    return suite
