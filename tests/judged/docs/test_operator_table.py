import runpy

from judges.paths import PROGRAM, ROOT


def test_the_page_is_current():
    generator = runpy.run_path(ROOT / "tools" / "generate_operator_table.py")
    is_current = generator["PAGE"].read_text() == generator["page"](PROGRAM)
    assert is_current, f"run: python3 tools/generate_operator_table.py {PROGRAM}"
