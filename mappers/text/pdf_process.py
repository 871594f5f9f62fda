"""The program that reads PDFs for `pdf.py`. It answers each on its input with its text, or with a code for why not.

It is run by its path and imports nothing of ours, so that it starts quickly.
"""

import os
import pickle
import sys
from contextlib import closing
from queue import SimpleQueue
from threading import Event, Thread

MOST_PAGES = 60
MOST_MEMORY_MB = 250
MOST_CPU_SECONDS = 3
BROKEN, TOO_MANY_PAGES, OVER_MEMORY, OVER_TIME = range(90, 94)  # the last two are exit statuses
_LOOK_SECONDS = 0.005


def main(cpu_seconds: float) -> None:
    """Runs until its input ends, or a PDF takes longer than this."""
    from pypdfium2 import PdfDocument, PdfiumError

    jobs: SimpleQueue[Event] = SimpleQueue()
    Thread(target=_watch, args=(jobs, cpu_seconds), daemon=True).start()
    while True:
        content = pickle.load(sys.stdin.buffer)
        jobs.put(done := Event())
        answer: str | int
        try:
            with closing(PdfDocument(content)) as document:
                texts = (page.get_textpage().get_text_bounded() for page in document)
                answer = "\n".join(texts) if len(document) <= MOST_PAGES else TOO_MANY_PAGES
        except PdfiumError:
            answer = BROKEN
        done.set()
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _watch(jobs: SimpleQueue[Event], cpu_seconds: float) -> None:
    """Only Linux enforces a limit on a process's memory, so a thread looks at it while PDFium works."""
    from psutil import Process

    this = Process()
    while done := jobs.get():
        deadline = this.cpu_times().user + cpu_seconds
        while not done.wait(_LOOK_SECONDS):
            if this.memory_info().rss > MOST_MEMORY_MB << 20:
                os._exit(OVER_MEMORY)
            if this.cpu_times().user > deadline:
                os._exit(OVER_TIME)


if __name__ == "__main__":
    main(float(sys.argv[1]))
