"""One turn of a chat back end: python chat.py REDIS_URL [DOWNLOAD_FOLDER]

The model is scripted, so no key is needed. Messages are in Anthropic's shape; for a real model,
pass this to `answer` in place of `scripted_model`:

    def real_model(messages):
        reply = anthropic.Anthropic().messages.create(
            model=MODEL, max_tokens=4096, messages=messages,
            system=chat.system_prompt(), tools=chat.tools("anthropic"),
        )
        return [block.model_dump(exclude_none=True) for block in reply.content]

ops/docs/tools.md has the same loop for OpenAI's two APIs.
"""

import base64
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sandpool

Block = dict[str, Any]
Model = Callable[[list[Block]], list[Block]]

MAX_STEPS = 20


def answer(chat: sandpool.Conversation, model: Model, question: str) -> list[sandpool.Attachment]:
    """Let the model work until it has no more tool calls, and return the files for the user."""
    messages: list[Block] = [{"role": "user", "content": question}]
    cards: dict[str, sandpool.Attachment] = {}
    for _ in range(MAX_STEPS):
        reply, results = model(messages), []
        for block in reply:
            if block["type"] == "text":
                print(f"Assistant: {block['text']}")
            elif block["type"] == "tool_use":
                print(f"  ... {block['input'].get('explain', 'Working')}")
                outcome = chat.dispatch(block["name"], block["input"])
                if outcome.diff:
                    print(outcome.diff)
                cards |= {file.path: file for file in outcome.attachments}
                results.append(tool_result(block["id"], outcome))
        if not results:
            break
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": results}]
    return list(cards.values())


def tool_result(call_id: str, outcome: sandpool.ToolResult) -> Block:
    content: list[Block] = [{"type": "text", "text": outcome.text}]
    for image in outcome.images:
        data = base64.b64encode(image.data).decode()
        source = {"type": "base64", "media_type": image.mime, "data": data}
        content.append({"type": "image", "source": source})
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": content,
        "is_error": outcome.is_error,
    }


def scripted_model(messages: list[Block]) -> list[Block]:
    """Gets a column's name wrong, mends the program, and checks the chart."""
    code = (
        "import pandas as pd\n"
        "sales = pd.read_csv('sales.csv')\n"
        "sales.plot.bar(x='month', y='Revenue').figure.savefig('sales.png')\n"
    )
    program = {"language": "python", "path": "chart.py"}
    steps = [
        ("run_code", "Charting revenue by month", {**program, "code": code}),
        ("edit_file", "Fixing a column name", {"path": "chart.py", "old": "Rev", "new": "rev"}),
        ("run_code", "Drawing the chart again", program),
        ("view_file", "Checking the chart", {"path": "sales.png"}),
    ]
    step = len(messages) // 2
    if step == len(steps):
        (last,) = messages[-1]["content"]
        text = last["content"][0]["text"] if last["is_error"] else "Here is your chart."
        return [{"type": "text", "text": text}]
    name, explain, arguments = steps[step]
    arguments = {"explain": explain, **arguments}
    return [{"type": "tool_use", "id": f"call-{step}", "name": name, "input": arguments}]


def main(url: str, folder: str = "downloads") -> None:
    with sandpool.Client(url) as client:
        chat = client.conversation(f"example-{uuid.uuid4().hex}")
        chat.upload({"sales.csv": b"month,revenue\nJan,120\nFeb,180\nMar,150\n"})
        question = "I attached sales.csv. Please chart the revenue."
        print(f"User: {question}")
        for card in answer(chat, scripted_model, question):
            target = Path(folder, card.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            chat.download_to(card.path, target, revision=card.revision)
            print(f"[{card.kind}] {card.path}, {card.mime}, {card.size} bytes -> {target}")
        chat.end()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__.splitlines()[0])
    main(*sys.argv[1:])
