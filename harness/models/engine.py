"""The embedded llama.cpp server, as a child process.

It reads its settings from standard input, prints its address, and exits when standard input closes, which
happens however the parent ends.
"""

import json
import os
import sys

import xllamacpp


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    # llama.cpp would be given a path as UTF-8, whatever the locale, and so miss a folder with accents.
    folder, params.model.path = os.path.split(settings["path"])
    os.chdir(folder or ".")
    params.model_alias = {settings["name"]}  # or replies would name the file's path
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [settings["key"]]
    params.ui, params.offline, params.endpoint_slots = False, True, False
    params.verbosity = 1
    params.warmup = False
    params.n_parallel = settings["slots"]
    params.n_ctx = settings["slots"] * settings["slot_tokens"]
    params.cache_ram_mib = 0  # the default keeps up to 8 GB of old prompts
    if not settings["map_file"]:
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    flash = xllamacpp.llama_flash_attn_type
    params.flash_attn_type = (
        flash.LLAMA_FLASH_ATTN_TYPE_ENABLED if settings["flash_attention"] else flash.LLAMA_FLASH_ATTN_TYPE_DISABLED
    )
    if threads := os.environ.get("DRIFTLAB_THREADS"):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:  # llama.cpp has logged the cause, which a traceback would bury
        sys.exit(1)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # an orderly shutdown would wait for calls that nobody wants


if __name__ == "__main__":
    main()
