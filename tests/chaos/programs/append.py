import os
import sys
import time
from pathlib import Path

line = f"{sys.argv[1]} {os.urandom(6).hex()}"
print(line, flush=True)
log = Path("log.txt")
log.write_text(log.read_text().replace("END", f"{line}\nEND"))
time.sleep(float(sys.argv[2]))
