#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: count_words.py QUEUE CACHE

Counts the words of QUEUE's entries in CACHE, until none is ready. Any number of copies can run
at once, since incr is atomic. Each job's result is its number of words.
"""
import sys

import kshelf


def count_words(queue_name: str, cache_name: str) -> None:
    lines = kshelf.Queue(queue_name, create=False)
    counts = kshelf.Cache(cache_name, when_full="reject")
    for job in lines.consume(timeout=0):
        with job:
            words = job.value.split()
            for word in words:
                counts.incr(word)
            job.result = str(len(words))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        count_words(*sys.argv[1:])
    except kshelf.Error as error:
        sys.exit(str(error))
