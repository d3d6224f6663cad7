"""The warning about files that a program left outside its workspace."""

import pytest

from support import changes


def test_a_chart_in_tmp_is_named_and_one_in_the_workspace_is_kept(chat):
    result = chat.run("""
        import matplotlib.pyplot as plt
        plt.plot([1, 2])
        plt.savefig("/tmp/chart.png")
        plt.savefig("/mnt/data/c.png")
    """)
    assert changes(result) == {"c.png": "created"}
    assert result["warnings"] == [
        'the program left "/tmp/chart.png" outside the workspace, so it is gone; '
        "save what you still need under a relative path, in /sandbox"
    ]


def test_the_home_folder_and_subfolders_count(chat):
    (warning,) = chat.shell(r"mkdir /tmp/out; echo >/tmp/out/$'\344'; echo >~/b.csv")["warnings"]
    assert r'"/run/home/b.csv", "/tmp/out/\xe4" outside the workspace, so they are gone' in warning


@pytest.mark.parametrize(("count", "rest"), [(12, "and 2 more"), (3000, "and at least 9")])
def test_the_warning_is_bounded(chat, count, rest):
    (warning,) = chat.shell(f"touch /tmp/{{1..{count}}}.txt")["warnings"]
    assert warning.count('"/tmp/') == 10
    assert rest in warning


def test_scratch_files_links_and_copies_are_passed_over(chat):
    result = chat.shell("""
        mktemp; mktemp -d; ln -s /etc /tmp/link; mkfifo /tmp/pipe
        mkdir -p ~/.config/tool /tmp/hsperfdata_sandbox; touch ~/.config/tool/a
        touch /tmp/hsperfdata_sandbox/7; echo 1 >/tmp/report.pdf; cp /tmp/report.pdf /home/user
    """)
    assert changes(result) == {"report.pdf": "created"}
    assert not result.get("warnings")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("go", "package main\nfunc main() {}"),
        ("java", "public class Main { public static void main(String[] words) {} }"),
        ("cpp", "int main() {}"),
        ("r", "cat(1, file = tempfile())"),
        ("shell", "fc-cache; python3 -c 'import matplotlib.font_manager'"),
    ],
)
def test_compilers_and_libraries_cause_no_warning(chat, language, code):
    result = chat.run(code, language)
    assert (result["status"], result["files"], result["warnings"]) == ("ok", [], [])


def test_libreoffice_causes_no_warning_even_with_its_profile_in_tmp(chat):
    chat.upload({"a.txt": "Dear Ann"})
    result = chat.shell("soffice -env:UserInstallation=file:///tmp/lo --convert-to pdf a.txt")
    assert (changes(result), result["warnings"]) == ({"a.pdf": "created"}, [])
