/* os::bell, as block_thread() and wake_plain_thread() use it: each of two wakers publishes an outcome and rings, and
   the waiter gets to see both. Some of its waits have a time limit. */
#define WITHOUT_COMPARING (omitted == 1) /* the kernel's look at the word before a sleep */
#define WITHOUT_WAKING (omitted == 2)
#define WITHOUT_KEEPING_AN_EARLY_RING (omitted == 3)
#define WITHOUT_PUBLISHING_FIRST (omitted == 4)
#include "omitted.inc"
#include "futex.inc"

#define QUIET 0
#define RUNG 1
#define SLEEPING 2
#define WAKERS (1 + SIZE)
byte published;

proctype waker() {
  byte seen;
  if :: !WITHOUT_PUBLISHING_FIRST -> published++ :: else fi;
  exchange(seen, RUNG);
  if :: seen == SLEEPING && !WITHOUT_WAKING -> futex_wake() :: else fi;
  if :: WITHOUT_PUBLISHING_FIRST -> published++ :: else fi
}

proctype waiter() {
  byte limited_waits = 2, seen;
  bool timed_out;
  do
  :: published == WAKERS -> break
  :: else ->
    atomic { seen = word; if :: seen == QUIET || WITHOUT_KEEPING_AN_EARLY_RING -> word = SLEEPING :: else fi };
    do
    :: seen != QUIET && !WITHOUT_KEEPING_AN_EARLY_RING -> break
    :: else ->
      futex_wait(0, SLEEPING, limited_waits > 0);
      if :: timed_out || word == RUNG -> break :: else fi
    od;
    exchange(seen, QUIET);
    assert(seen == RUNG || timed_out);
    if :: limited_waits > 0 -> limited_waits-- :: else fi;
    timed_out = false
  od
}

init {
  byte count;
  read_omitted();
  atomic { run waiter(); for (count : 1 .. WAKERS) { run waker() } }
}
