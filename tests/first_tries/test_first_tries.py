"""A hundred model-written jobs, sent as the tool calls of a model that knows nothing of this pool.

The jobs were written from habit, without sight of the image or the manual. Do not change one to
make it pass: mend the product, or enter the job in known_failures.toml. A job in jobs/ has:

    ask      what the user wanted
    inputs   the files that the user attached, which the programs in inputs/ write
    python   the code, or a list with the code of each call; or bash, r, javascript or typescript
    prints   texts that the model must get back, white space aside; `lacks` has those it must not
    shows    how many pictures the user must get at least
    makes    the files that the user must get. For each: texts that it `has` or `lacks`, `markup`
             in its XML, its `size` in pixels, or its number of `pages`
"""

import html
import re
import tomllib
from pathlib import Path, PurePosixPath

import pytest
import sandpool
from examples.formats import open_image, pdf_texts, zip_members

from support import unique

HERE = Path(__file__).parent
LANGUAGES = ["python", "bash", "r", "javascript", "typescript"]
KNOWN_FAILURES = tomllib.loads((HERE / "known_failures.toml").read_text())


class CallFailed(Exception):
    """A tool call ended in an error. That alone is expected of a known failure."""


def jobs():
    for file in sorted(HERE.glob("jobs/*.toml")):
        for name, job in tomllib.loads(file.read_text()).items():
            known = KNOWN_FAILURES.get(name)
            marks = []
            if known:
                marks = [pytest.mark.xfail(reason=known["reason"], raises=CallFailed, strict=True)]
            advice = known["advice"] if known else []
            yield pytest.param(job, advice, id=f"{file.stem}-{name}", marks=marks)


def calls(job):
    """Yield a job's tool calls, as (tool, arguments)."""
    (language,) = job.keys() & LANGUAGES
    programs = job[language]
    for code in [programs] if isinstance(programs, str) else programs:
        if language == "bash":
            yield "run_command", {"explain": job["ask"], "command": code}
        else:
            yield "run_code", {"explain": job["ask"], "language": language, "code": code}


def markup_of(data):
    return "".join(
        part.decode() for name, part in zip_members(data).items() if name.endswith("xml")
    )


def text_of(name, data):
    match PurePosixPath(name).suffix:
        case ".pdf":
            return "\n".join(pdf_texts(data))
        case ".docx" | ".pptx" | ".xlsx":
            spaced = re.sub(r"</(\w:p|c:v|c|si)>", " ", markup_of(data))
            return html.unescape(re.sub(r"<[^>]*>", "", spaced))
        case ".zip":
            members = zip_members(data).items()
            return "\n".join(f"{member} {text_of(member, part)}" for member, part in members)
        case _:
            return data.decode(errors="replace")


def check_text(text, has=(), lacks=()):
    text = " ".join(text.split())
    assert [each for each in has if each not in text] == [], text
    assert [each for each in lacks if each in text] == [], text


def check_picture(data):
    darkest, lightest = open_image(data).convert("L").getextrema()
    assert darkest < lightest, "the picture is blank"


def check_file(name, data, has=(), lacks=(), markup=(), size=None, pages=None):
    check_text(text_of(name, data), has, lacks)
    if markup:
        check_text(markup_of(data), markup)
    if size:
        assert list(open_image(data).size) == size
        check_picture(data)
    if pages:
        assert len(pdf_texts(data)) == pages


@pytest.fixture(scope="module")
def client(pool):
    with sandpool.Client(pool.url) as connected:
        yield connected


@pytest.mark.parametrize(("job", "advice"), list(jobs()))
def test_first_try(client, inputs, job, advice):
    chat = client.conversation(unique("chat"))
    if "inputs" in job:
        chat.upload({name: inputs[name] for name in job["inputs"]})

    told, offered = "", {}
    for tool, arguments in calls(job):
        answer = chat.dispatch(tool, arguments)
        if answer.is_error:
            check_text(answer.text, advice)
            raise CallFailed(answer.text)
        told += f"{answer.text}\n"
        offered |= {PurePosixPath(file.path).name: file for file in answer.attachments}

    check_text(told, job.get("prints", ()), job.get("lacks", ()))
    pictures = [file for file in offered.values() if file.mime in ("image/png", "image/jpeg")]
    assert len(pictures) >= job.get("shows", 0), told
    for picture in pictures:
        check_picture(chat.download(picture.path))
    for name, expected in job.get("makes", {}).items():
        assert name in offered, told
        check_file(name, chat.download(offered[name].path), **expected)
