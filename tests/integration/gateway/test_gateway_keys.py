"""The keys file: as people type it, and read again on SIGHUP."""

import pytest

from support.gateway import KEYS, Gateway

KEY, OTHER = "k3y+/=_.~-0123456789", "another-0123456789"


@pytest.fixture(scope="module")
def server(pool, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("keys"), pool.url) as started:
        yield started


def load(server, content):
    server.keys_file.write_bytes(content if isinstance(content, bytes) else content.encode())
    server.reload()


def tenant_of(server, key):
    return server.call(
        "any", "capabilities", headers={"Authorization": f"bearer  {key} "}
    ).json.get("tenant")


@pytest.mark.parametrize(
    "content",
    [
        f"{KEY} one\n{OTHER} two",
        f"\ufeff{KEY} one\r\n{OTHER} two\r\n",
        f"{KEY} one\r{OTHER} two\r",
        f"# Keys of M\xfcller\n\n  {KEY}\t\tone  # until May\n \n{OTHER} two\n{KEY} one\n",
        f"# M\xfcller\n{KEY} one\n{OTHER} two\n".encode("cp1252"),
        f"{KEY} one\r\n{OTHER} two\r\n".encode("utf-16"),
    ],
    ids=["plain", "notepad", "cr", "comments", "cp1252", "utf-16"],
)
def test_the_file_is_read_as_people_save_it(server, content):
    load(server, "")
    assert tenant_of(server, KEY) is None
    load(server, content)
    assert [tenant_of(server, key) for key in (KEY, OTHER, "#", KEYS["acme"])] == [
        "one",
        "two",
        None,
        None,
    ]


@pytest.mark.parametrize(
    "line",
    [
        OTHER,
        f"{OTHER} # two",
        f"{OTHER} = two",
        f"{OTHER} two three",
        f'"{OTHER}" two',
        f"{OTHER}, two",
        f"{OTHER}\xa0two",
        f"two {OTHER}!",
        f"{KEY} two",
        f"two {'3f9a' * 16}",
    ],
)
def test_a_bad_file_keeps_the_old_keys_and_names_the_line(server, line):
    load(server, f"{KEY} one\n")
    load(server, f"{KEY} changed\n{line}\n")
    assert "line 2: " in server.logs().splitlines()[-1]
    assert (tenant_of(server, KEY), tenant_of(server, OTHER)) == ("one", None)
    assert KEY not in server.logs() and OTHER not in server.logs()


def test_a_file_that_has_gone_keeps_the_old_keys(server):
    load(server, f"{KEY} one\n")
    server.keys_file.unlink()
    server.reload()
    assert tenant_of(server, KEY) == "one"


def test_it_does_not_start_with_a_bad_file(pool, folder):
    server = Gateway(folder, pool.url)
    server.keys_file.write_text(f"\n{KEY}\n")
    complaint = server.refusal()
    assert f"{server.keys_file}: line 2: " in complaint and KEY not in complaint
