"""`interrupter.py PLACE ARGUMENT...` runs limbsmith, and presses Ctrl-C once it is in a file whose path has PLACE."""

import os
import signal
import sys
import threading
import time
import traceback

from limbsmith.generator.cli import main


def running_files():
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return {frame.f_code.co_filename for stack in stacks for frame, _ in stack}


def interrupt_in(place):
    while not any(place in each for each in running_files()):
        time.sleep(0.002)
    # A terminal signals the child processes too.
    os.killpg(0, signal.SIGINT)


if __name__ == "__main__":
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_in, args=[sys.argv.pop(1)], daemon=True).start()
    main()
