#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: count_words.py QUEUE CACHE

Empties QUEUE and counts the words of its entries in CACHE, through libkshelf
and ctypes. Any number of copies can run at once, since incr is atomic.
"""
import ctypes
import errno
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_ssize_t
from ctypes import c_uint, c_uint64, c_void_p

READ = 1
FOREVER = 2**64 - 1
MAX_VALUE = 1 << 20
EMPTY = -errno.EAGAIN
DRAINED = -errno.EPIPE


def load() -> ctypes.CDLL:
    """Without prototypes, ctypes would pass the 64-bit arguments as int."""
    lib = ctypes.CDLL("libkshelf.so.0")
    lib.kshelf_strerror.argtypes = [c_int]
    lib.kshelf_strerror.restype = c_char_p
    lib.kshelf_queue_open.argtypes = [c_char_p, c_uint, POINTER(c_void_p)]
    lib.kshelf_queue_pop.argtypes = [c_void_p, c_void_p, c_size_t, c_uint64]
    lib.kshelf_queue_pop.restype = c_ssize_t
    lib.kshelf_cache_create.argtypes = [c_char_p, c_void_p, POINTER(c_void_p)]
    lib.kshelf_cache_incr.argtypes = [c_void_p, c_char_p, c_size_t, c_int64, c_uint64, c_void_p]
    return lib


def count_words(queue_name: str, cache_name: str) -> None:
    lib = load()

    def check(result: int, name: str) -> int:
        if result < 0:
            raise OSError(-result, lib.kshelf_strerror(result).decode(), name)
        return result

    queue, cache = c_void_p(), c_void_p()
    check(lib.kshelf_queue_open(os.fsencode(queue_name), READ, byref(queue)), queue_name)
    check(lib.kshelf_cache_create(os.fsencode(cache_name), None, byref(cache)), cache_name)

    value = ctypes.create_string_buffer(MAX_VALUE)
    while (size := lib.kshelf_queue_pop(queue, value, MAX_VALUE, 0)) not in (EMPTY, DRAINED):
        for word in ctypes.string_at(value, check(size, queue_name)).split():
            check(lib.kshelf_cache_incr(cache, word, len(word), 1, FOREVER, None), cache_name)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        count_words(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
