"""transfer.py URL CONVERSATION upload FILE, or ... download PATH FILE"""

import sys

import sandpool

url, conversation, verb, *files = sys.argv[1:]
with sandpool.Client(url) as client:
    chat = client.conversation(conversation)
    (chat.upload if verb == "upload" else chat.download_to)(*files)
