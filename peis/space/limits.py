"""Every bound and period of the space. docs/reference/limits.md lists them for users."""

MIB = 1 << 20

VALUE_BYTES = 32 * MIB  # holds a raw 4K colour frame
ARRAYS = 10_000  # in one value
DEPTH = 100  # of one value, so that any reader can walk it by recursion
ADDRESS_LENGTH = 1024
ADDRESS_LEVELS = 32
KEYS = 1_000_000  # in one process
SUBSCRIPTIONS = 100_000  # of one process
PEERS = 4096  # that one process vouches for
GRANTED_NODES = 200  # processes with one granted key
GRANTED_KEYS = 50_000  # names, or keys of one name, of one such process
GRANTED_PORTS = 2000  # ports and their properties, of one component of such a process
CALLS = 4096  # unanswered, from or to one process
PROGRESS_BYTES = 64 << 10  # of one report of an action's progress, which overtakes data
PROGRESS_BURST = 100  # reports that one call may send at once
PROGRESS_RATE = 20.0  # and then each second

HEARTBEAT = 0.5
IDLE = 10.0  # between batches, where heartbeats need none
QUIET = 1.1  # a connection that is unheard for this long is passed over for another
REORDER = 0.5  # how long a batch may wait for earlier ones that took another route
SILENCE = 2.0  # a peer that is unheard for this long is lost
STALL = 1.0  # a reader that takes nothing for this long stops holding emitters up
DRIFT = 1e-3  # how far apart two monotonic clocks may run, in seconds per second

READER_EVENTS = 4096  # unread events at which a reader is behind
READER_BYTES = 16 * MIB
REMEMBERED = 1024  # lost owners, peers and deleted keys whose event counts are kept, in case they return

SLICE = 500  # keys that a long job handles at a time
TURN = 5000  # and that all such jobs handle in one turn of the loop
RUN = 1e-3  # events at one key share a stamp for this long, so an age errs old by at most as much
BATCH_BYTES = 64 << 10
PART_BYTES = 256 << 10  # across a network, a larger message goes in parts, so that a slow link is never silent
REMOTE_MESSAGE_BYTES = MIB
LOCAL_MESSAGE_BYTES = VALUE_BYTES + MIB
WINDOW_BYTES = MIB  # sent to one peer and not yet acknowledged: all that a reply can queue behind
FEED_BYTES = MIB  # events waiting for that window
CHANGES_BYTES = 16 * MIB  # updates waiting for it, beyond which a reader that asked for every change is skipped too
