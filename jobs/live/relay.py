"""Passes a feed's lines on to Kafka as they are. The job decodes them, so each is used or is in `rejects`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.kafka.feeder import Feeder
from jobs.live.saying import say
from pipeline.formats.feeds import messages_in


@contextmanager
def relaying(chunks: Iterator[bytes], feeder: Feeder) -> Iterator[None]:
    """In the background. A failure interrupts the block, as Ctrl-C would, and is raised when the block has ended."""
    turn, is_over, failures = threading.Lock(), threading.Event(), list[Exception]()

    def relay() -> None:
        try:
            for messages in messages_in(chunks):
                with turn:
                    if is_over.is_set():
                        return
                    feeder.send_messages(messages)
            say("The feed has ended. Ctrl-C stops the job.")
        except Exception as error:
            if not is_over.is_set():
                failures.append(error)
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    try:
        threading.Thread(target=relay, daemon=True).start()
        yield
    finally:
        is_over.set()
        if failures:
            raise failures[0]
        with turn:
            feeder.close()
