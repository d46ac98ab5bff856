"""The features that a project asks for."""

from collections.abc import Iterator

from builder.compat.features import gaps
from builder.compat.rules.registry import Clash, fail_if, rule
from builder.compat.subject import Subject


@rule
def needs_feature(subject: Subject) -> Iterator[Clash]:
    for feature in subject.stack.needs:
        for gap in gaps(subject, feature):
            message = f"{feature} is needed, but {gap.cause}"
            yield Clash(fail_if(gap.sure), (*gap.involves, "needs"), message, gap.fix, gap.source)


@rule
def wants_feature(subject: Subject) -> Iterator[Clash]:
    for feature in subject.stack.wants:
        if feature not in subject.stack.needs and (gap := next(gaps(subject, feature), None)):
            define = f"BUILDER_HAS_{feature.upper().replace('-', '_')}=0"
            fix = gap.fix.removesuffix(", or a fallback under `wants`")
            yield Clash(
                "warn", (*gap.involves, "wants"), f"{feature} is wanted, but {gap.cause} ({define})", fix, gap.source
            )
