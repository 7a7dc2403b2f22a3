import pytest

from likelier import Choice, Float, LikelierError
from likelier.bo.space_files import read_space

FILES = {
    "toml": 'rate = {type = "float", low = 1e-5, high = 1, log = true}\n'
    '[mode]\ntype = "choice"\nvalues = ["no", "on", 1e3]',
    "yaml": "rate: {type: float, low: 1e-5, high: 1, log: true}\nmode:\n  type: choice\n  values: [no, on, 1e3]",
    "json": '{"rate": {"type": "float", "low": 1e-5, "high": 1, "log": true},\n'
    '"mode": {"type": "choice", "values": ["no", "on", 1e3]}}',
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("windows", [False, True])
def test_every_format_gives_the_same_space(tmp_path, kind, windows):
    path = tmp_path / f"space.{kind}"
    path.write_text(FILES[kind], *(("utf-8-sig", None, "\r\n") if windows else ()))
    assert read_space(path).parameters == {"rate": Float(1e-5, 1, log=True), "mode": Choice(["no", "on", 1000.0])}


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.toml", "rate = {", "not valid TOML"),
        ("s.json", '{"x": 1, "x": 2}', "'x' is given twice"),
        ("s.json", "[" * 100_000, "nested too deeply"),
        ("s.yaml", "x: {type: int, low: 3, high: 1}", "Parameter 'x': The bounds are reversed"),
        ("s.yaml", "x: !!python/name:len", "not valid YAML"),
        ("s.yaml", ALIASES, "too large"),
        ("s.yaml", "", "dict of parameters"),
        ("s.txt", "", "ends in .toml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(LikelierError, match=cause):
        read_space(tmp_path / name)
