"""Names beyond ASCII in the archives that `zip` writes and `unzip` reads."""

import io
import zipfile

import pytest

FAT, UNIX, NTFS = 0, 3, 11
UTF8_FLAG = 0x800


def archive_of(names, encoding, flags, system):
    class Entry(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits | flags

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            entry = Entry(name)
            entry.create_system = system
            archive.writestr(entry, name * 50, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def succeed(chat, script):
    result = chat.shell(f"set -e; {script}")
    assert (result["status"], result["stderr"], result.get("warnings") or []) == ("ok", "", [])
    return result["stdout"]


@pytest.mark.parametrize(
    ("name", "encoding", "flags", "system"),
    [
        ("Łódź/東京.txt", "utf-8", UTF8_FLAG, FAT),
        ("Łódź/東京.txt", "utf-8", 0, FAT),
        ("Łódź/東京.txt", "utf-8", 0, UNIX),
        ("Øre/Besançon.txt", "cp850", 0, FAT),
        ("Øre/Besançon.txt", "cp850", 0, NTFS),
    ],
)
def test_unzip_keeps_names_intact(chat, name, encoding, flags, system):
    names = ["März.txt", "plain.txt", name]
    chat.upload({"a.zip": archive_of(names, encoding, flags, system)})
    assert succeed(chat, "unzip -Z1 a.zip; unzip -q a.zip").splitlines() == names
    assert set(chat.list()) == {"a.zip", *names}
    assert chat.download(name).decode() == name * 50


@pytest.mark.parametrize(
    "words", ["a.zip -d o", "-d o a", "-oqd o /mnt/data/a.zip März.txt", "-do '*.zip'"]
)
def test_unzip_takes_its_usual_arguments(chat, words):
    chat.upload({"a.zip": archive_of(["März.txt"], "cp850", 0, FAT)})
    assert succeed(chat, f"unzip {words} >/dev/null; ls o") == "März.txt\n"


def test_zip_marks_its_names_as_utf8(chat):
    succeed(chat, "touch März.txt 東京.txt; zip -q a.zip März.txt 東京.txt")
    archive = zipfile.ZipFile(io.BytesIO(chat.download("a.zip")))
    assert archive.namelist() == ["März.txt", "東京.txt"]


def test_an_encrypted_archive_from_windows_opens(chat):
    succeed(chat, "echo secret >März.txt; zip -qP key a.zip März.txt; rm März.txt")
    data = bytearray(chat.download("a.zip"))
    data[data.index(b"PK\x01\x02") + 5] = FAT
    chat.upload({"a.zip": bytes(data)})
    assert succeed(chat, "unzip -P key -q a.zip; cat März.txt") == "secret\n"


def test_unzip_still_reports_damage(chat):
    whole = archive_of(["März.txt"], "cp850", 0, FAT)
    chat.upload({"cut.zip": whole[:-30], "bad.zip": whole[:40] + b"\xff\xff" + whole[42:]})
    result = chat.shell("for a in cut bad none; do unzip -tq $a.zip &>/dev/null; echo $?; done")
    assert result["stdout"].split() == ["9", "2", "9"]
