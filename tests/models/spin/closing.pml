/* Closing a group while goroutines are sent to it: deliver() in src/sched/dispatch.cpp, against close_group() and
   reassignment::bury(). When all is quiet, no goroutine and no timer is left in the group. */
#define WITHOUT_THE_SENDERS_SECOND_LOOK (omitted == 1)
#define WITHOUT_THE_CLOSERS_LOOK (omitted == 2)
#define WITHOUT_EMPTYING_THE_PROCESSOR (omitted == 3)
#define WITHOUT_AWAITING_THE_PROCESSOR (omitted == 4) /* before the timers move */
#include "omitted.inc"

#define SENDERS (1 + SIZE)
mtype = { idle, running, dead };

mtype processor = idle;
bool closed;
byte shared_queue, own_queue, timers;
byte safe; /* goroutines that have finished, or have reached the main group */

inline forward_to_main() {
  do
  :: atomic { closed && shared_queue != 0 -> shared_queue--; safe++ }
  :: else -> break
  od
}

proctype sender() {
  if
  :: closed -> safe++
  :: else ->
    shared_queue++;
    atomic { if :: processor == idle -> processor = running :: else fi };
    if :: !WITHOUT_THE_SENDERS_SECOND_LOOK -> forward_to_main() :: else fi
  fi
}

proctype worker() {
end:
  do
  :: processor == running ->
    if
    :: atomic { !closed && shared_queue != 0 -> shared_queue--; own_queue++ }
    :: !closed && own_queue != 0 -> atomic { own_queue--; if :: safe++ :: timers++ fi }
    :: atomic { !closed && own_queue == 0 -> processor = idle }
    :: atomic {
        closed -> processor = dead;
        if :: !WITHOUT_EMPTYING_THE_PROCESSOR -> shared_queue = shared_queue + own_queue; own_queue = 0 :: else fi
      };
      forward_to_main()
    fi
  od
}

proctype closer() {
  atomic { closed = true; if :: processor == idle -> processor = dead :: else fi };
  processor == dead || WITHOUT_AWAITING_THE_PROCESSOR;
  if :: !WITHOUT_THE_CLOSERS_LOOK -> forward_to_main() :: else fi;
  atomic { safe = safe + timers; timers = 0 }
}

init {
  byte count;
  read_omitted();
  atomic { run worker(); run closer(); for (count : 1 .. SENDERS) { run sender() } };
  timeout -> assert(safe == SENDERS)
}
