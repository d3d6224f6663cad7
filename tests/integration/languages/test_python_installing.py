"""Nothing can be installed. Asking for what is here succeeds, and anything else is explained."""

import json

import pytest

from support import outcome

REQUIREMENTS = {
    "requirements.txt": "\ufeff# pins\r\nPillow>=9  # pictures\r\n-r more/base.txt\r\n",
    "more/base.txt": "-i https://example.org\npywin32; sys_platform == 'win32'\nlxml\n".encode(
        "utf-16"
    ),
}
SATISFIED = "Requirement already satisfied: "
NOTHING = "Nothing can be installed here"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("pip install openpyxl", ["openpyxl"]),
        ("pip3 install -qU --break-system-packages openpyxl", []),
        ("python -m pip install --upgrade pip 'pandas[parquet]>=2'", ["pip", "pandas"]),
        ("uv pip install --system scikit_learn bs4", ["scikit_learn", "bs4"]),
        ("sudo -H pip --timeout 5 install -r requirements.txt", ["Pillow", "lxml"]),
        ("conda install -y -c conda-forge numpy=2", ["numpy"]),
    ],
)
def test_installing_what_is_here_succeeds(chat, command, named):
    chat.upload(REQUIREMENTS)
    result = chat.shell(command)
    assert (result["status"], result["stderr"], result["files"]) == ("ok", "", [])
    lines = result["stdout"].splitlines()
    assert [line.removeprefix(SATISFIED).split()[0] for line in lines] == named


def test_installing_from_python(chat):
    code = """
        !pip install openpyxl
        %pip install openpyxl
        pip install openpyxl
        import pip, subprocess, sys
        subprocess.check_call([sys.executable, "-m", "pip", "install", "openpyxl"])
        assert pip.main(["install", "openpyxl"]) == 0
    """
    assert chat.output(code).count(f"{SATISFIED}openpyxl") == 5


def test_another_version_is_a_warning(chat):
    result = chat.shell("pip install -q pandas==1.0.0 && echo on")
    assert result["stdout"] == "on\n"
    assert "pandas stays at 2." in result["stderr"] and "not ==1.0.0" in result["stderr"]


@pytest.mark.parametrize(
    ("command", "exit_code", "phrases"),
    [
        ("pip install lxml tabula-py", 1, ["available: tabula-py.", NOTHING, "use pdfplumber"]),
        ("pip install left-pad ./a.whl", 1, ["left-pad, ./a.whl.", "are here: ", "openpyxl"]),
        ("pip install openpyxel", 1, ["did you mean openpyxl?"]),
        ("pip install -r absent.txt", 1, ["Could not open requirements file"]),
        ("echo '-r a' >a; pip install -r a", 1, ["a includes itself"]),
        ("pip install 'pandas=2'", 1, ["Invalid requirement: 'pandas=2'"]),
        ("pip uninstall -y pandas", 1, ["read-only"]),
        ("conda install lightgbm", 1, [NOTHING, "HistGradientBoosting"]),
        ("sudo apt-get install -y jq wkhtmltopdf", 100, ["available: wkhtmltopdf.", "weasyprint"]),
        ("npm install docx left-pad", 1, ["available: left-pad.", NOTHING, "pptxgenjs"]),
        ("npx -y @mermaid-js/mermaid-cli@11 -i a.mmd", 1, [NOTHING, "`dot`"]),
        (":\npdflatex a.tex", 127, ["snippet.sh: line 2: pdflatex: command not found", "pandoc"]),
    ],
)
def test_what_cannot_be_done_is_explained(chat, command, exit_code, phrases):
    result = chat.shell(command)
    assert result["exit_code"] == exit_code
    assert [phrase for phrase in phrases if phrase not in result["stderr"]] == []
    assert "Traceback" not in result["stderr"]


def test_other_installers_accept_what_is_here(chat):
    code = """
        set -e
        sudo apt-get update -qq && apt install -y poppler-utils python3-pandas
        npm init -y && npm i -g pptxgenjs@latest
        uv run --with pandas python -c 'print("ran")'
    """
    result = chat.shell(code)
    assert (result["status"], result["stderr"], result["files"]) == ("ok", "", [])
    assert result["stdout"].count("is already here") == 3
    assert result["stdout"].endswith("ran\n")


def test_virtual_environment_has_the_libraries(chat):
    code = """
        python3 -m venv /tmp/.venv && source /tmp/.venv/bin/activate
        /tmp/.venv/bin/pip install -q tabulate &&
        python -c 'import sys, tabulate; print(sys.prefix)'
    """
    assert chat.output(code, "shell") == "/tmp/.venv\n"


def test_pip_lists_the_true_versions(chat):
    version = chat.output("import openpyxl; print(openpyxl.__version__, end='')")
    code = "pip list | grep ^openpyxl; pip freeze | grep ^openpyxl; pip show openpyxl | head -2"
    expected = ["openpyxl", version, f"openpyxl=={version}", "Name:", "openpyxl", "Version:"]
    assert chat.output(code, "shell").split() == [*expected, version]
    room = {"output_chars": 100_000}
    listed = json.loads(chat.output("pip list --format=json", "shell", limits=room))
    assert {"name": "openpyxl", "version": version} in listed


@pytest.mark.parametrize(
    ("language", "code", "module", "advice"),
    [
        ("python", "from docx2pdf import convert", "docx2pdf", "soffice --headless"),
        ("python", "import win32com.client", "win32com", "python-docx"),
        ("python", "import helpers", "helpers", "put helpers.py beside the program"),
        ("python", "import pandas; pandas.read_hdf('.')", "tables", "pyarrow"),
        ("shell", "exec /usr/bin/python3 -c 'import tabula'", "tabula", "pdfplumber"),
    ],
)
def test_absent_module_is_explained(chat, language, code, module, advice):
    result = chat.run(code, language)
    assert outcome(result) == ("error", "nonzero_exit")
    after_error = result["stderr"].partition(f"No module named '{module}'\n")[2]
    assert NOTHING in after_error and advice in after_error


def test_absent_command_in_python_is_explained(chat):
    stderr = chat.run("import subprocess; subprocess.run(['wkhtmltopdf'])")["stderr"]
    assert "use weasyprint" in stderr.splitlines()[-1]


def test_absent_module_that_is_caught_stays_silent(chat):
    code = """
        import importlib.util
        try:
            import tabula
        except ImportError as error:
            print(error, importlib.util.find_spec("tabula"))
    """
    result = chat.run(code)
    assert (result["stdout"], result["stderr"]) == ("No module named 'tabula' None\n", "")
