"""Work in a copy of this process."""

import multiprocessing
import os
import signal
import traceback

from benches.survey.call import Skip


def in_child(function, *arguments):
    """The result of a call that leaves no threads, caches or freed memory behind."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work():
        try:
            sender.send(function(*arguments))
        except Skip as skip:
            sender.send(skip)
        except Exception as error:
            traceback.print_exc()
            sender.send(Skip(f"failed: {type(error).__name__}"))
        # Waiting for the pools of libraries to end would only cost time.
        os._exit(0)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        result = receiver.recv()
    except EOFError:
        child.join()
        slow = child.exitcode == -signal.SIGALRM
        result = Skip("too slow" if slow else f"failed: exit code {child.exitcode}")
    child.join()
    if isinstance(result, Skip):
        raise result
    return result
