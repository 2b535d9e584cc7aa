"""Runs llama.cpp in a process of its own, so that a bad model file can't crash Rejoinder.

It reads a key from stdin, prints its address, and ends when stdin closes: that is, with its
parent, however the parent ends.
"""

import os
import sys

CONTEXT_TOKENS = 6144  # shared by the slots
SLOTS = 6  # each keeps the start of one prompt ready: the analysis, and five ways to reply
ADAPTER_SLOT = SLOTS  # one more: what was read with the adapter is of no use without it
BATCH_TOKENS = 64  # a call can be cancelled only between batches
ERRORS_ONLY = 1


def main() -> None:
    # Threads that spin while they wait make a draft ten times as slow once a core is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # but microseconds of it save waking them
    import psutil
    import xllamacpp  # here, so that the parent can read SLOTS without loading it

    threads = min(psutil.cpu_count(logical=False) or 4, 8)
    params = xllamacpp.CommonParams()
    params.model.path = sys.argv[1]
    # llama.cpp repacks the weights for the CPU, so a mapped file would hold them twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.api_keys = [sys.stdin.readline().strip()]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = False
    params.endpoint_slots = False
    params.slot_save_path = sys.argv[2] + os.sep
    # Off, but for a request that asks for it.
    params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(path, 0) for path in sys.argv[3:]]
    params.warmup = False
    params.verbosity = ERRORS_ONLY
    params.n_ctx = CONTEXT_TOKENS
    params.n_batch = params.n_ubatch = BATCH_TOKENS
    params.n_parallel = SLOTS + 1
    params.kv_unified = True
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(threads, 2)
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # an orderly exit would wait for the reply being written


if __name__ == "__main__":
    main()
