"""Runs llama.cpp in a process of its own, so that a bad model file can't crash Rejoinder.

It reads a key from stdin, prints its address, and ends when stdin closes: that is, with its
parent, however the parent ends.
"""

import os
import sys

import psutil
import xllamacpp

CONTEXT_TOKENS = 4096
PROMPT_CACHE_MIB = 400  # keeps the start of each prompt ready as calls alternate
ERRORS_ONLY = 1


def main() -> None:
    threads = min(psutil.cpu_count(logical=False) or 4, 8)
    params = xllamacpp.CommonParams()
    params.model.path = sys.argv[1]
    params.api_keys = [sys.stdin.readline().strip()]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = False
    params.endpoint_slots = False
    params.warmup = False
    params.verbosity = ERRORS_ONLY
    params.n_ctx = CONTEXT_TOKENS
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(threads, 2)
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # an orderly exit would wait for the reply being written


if __name__ == "__main__":
    main()
