import pytest

from tests.support.faults import snapshot


@pytest.fixture
def render(cli, tmp_path):
    (tmp_path / "matrix.yaml").write_text("project: {name: demo}\nmatrix: {cuda: 12.8, arch: sm_89}\n")
    (tmp_path / "templates").mkdir()

    def run(text, name="Dockerfile.j2"):
        (tmp_path / "templates" / name).write_text(text)
        return cli("render")

    return run


@pytest.mark.parametrize("head", ["", '{% extends "Dockerfile.j2" %}\n', '{% extends "builder/Dockerfile.j2" %}\n'])
def test_one_block_is_replaced_and_the_rest_stays(cli, render, tmp_path, head):
    cli("render")
    dockerfile = tmp_path / "images/cu12.8-py3.12-sm_89/Dockerfile"
    before = dockerfile.read_text()
    assert render(head + "{% block runtime %}\nENV MINE={{ arch[0] | docker }}\n{% endblock %}\n").returncode == 0
    assert dockerfile.read_text() == before + 'ENV MINE="sm_89"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n{% block runtme %}{% endblock %}", "did you mean runtime?"),
        ("{% block runtime %}\n{{ archs }}{% endblock %}", "did you mean arch?"),
        ("{% block runtime %}\n{% if %}{% endblock %}", "Expected an expression"),
        ("{% block runtime %}\n{{ 1 / 0 }}{% endblock %}", "ZeroDivisionError"),
        ("{% block runtime %}\n{{ id.__class__.__mro__ }}{% endblock %}", "SecurityError"),
        ("{% block runtime %}\n{{ arch.append(1) }}{% endblock %}", "SecurityError"),
        ("{% block runtime %}\n{% include '../matrix.yaml' %}{% endblock %}", "TemplateNotFound"),
    ],
)
def test_a_bad_template_is_named_with_its_line(render, tmp_path, text, said):
    done = render(text)
    assert done.returncode == 2
    assert "templates/Dockerfile.j2:2:" in done.stderr
    assert said in done.stderr
    assert sorted(snapshot(tmp_path)) == ["matrix.yaml", "templates/Dockerfile.j2"]


def test_a_misnamed_template_is_not_passed_over(render):
    assert "did you mean build.sh.j2?" in render("", "build.sh.jinja").stderr


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ("FROM nginx\n", False),
        ("FROM nginx:{{ tag }}\n{% if %}", False),
        ('{% extends "base.j2" %}{% block content %}FROM nginx{% endblock %}', False),
        ("{# builder #}\nFROM nginx\n", True),
        ("FROM nginx\nCOPY . /opt/builder\n", True),
    ],
)
def test_a_whole_template_replaces_builders_only_if_it_is_meant_to(render, tmp_path, text, used):
    done = render(text)
    assert (done.returncode, "is not used" in done.stderr) == (0, not used)
    assert ("nginx" in (tmp_path / "images/cu12.8-py3.12-sm_89/Dockerfile").read_text()) == used


def test_what_before_compile_adds_to_the_stack_is_no_change_by_the_build(cli, render, tmp_path):
    cli("render")
    script = tmp_path / "images/cu12.8-py3.12-sm_89/build.sh"
    assert "--guard-stack" in script.read_text() and "stage note" not in script.read_text()
    assert render("{% block before_compile %}\necho mine\n{% endblock %}\n", "build.sh.j2").returncode == 0
    assert "--guard-stack" not in script.read_text() and "stage note" in script.read_text().partition("echo mine")[2]
