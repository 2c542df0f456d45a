/* Reading from an edge-triggered socket in turns: io_turn in src/net/pollable.cpp, and deliver() in
   src/poll/descriptor.cpp. Two readers get every byte and the end of the stream, though a short read makes the next
   wait for an edge without trying. An atomic block is a hold of the record's lock, or a system call. */
#define WITHOUT_CLEARING_BEFORE_THE_CALL (omitted == 1) /* `ready` is cleared after EAGAIN instead */
#define WITHOUT_NOTING_THE_HANG_UP (omitted == 2)       /* a read stops short before it */
#define WITHOUT_READING_ON_AFTER_A_FULL_READ (omitted == 3)
#define WITHOUT_PASSING_THE_TURN_ON (omitted == 4)
#include "omitted.inc"

#define BYTES (3 + 2 * SIZE)
#define BUFFER 2

byte unread, received;
bool hung_up, edge;  /* the kernel's */
bool ready = true, taken, turn_handed, reads_may_stop_early;
byte turn_waiters;

proctype peer() {
  byte sent;
  do
  :: atomic { sent < BYTES -> sent++; unread++; edge = true }
  :: atomic { sent == BYTES -> hung_up = true; edge = true }; break
  od
}

proctype poller() {
  bool saw_hang_up;
end:
  do
  :: atomic { edge -> edge = false; saw_hang_up = hung_up };
    atomic { reads_may_stop_early = reads_may_stop_early || (saw_hang_up && !WITHOUT_NOTING_THE_HANG_UP); ready = true }
  od
}

proctype reader() {
  byte count;
  bool ended;
  do
  :: ended -> assert(received == BYTES); break
  :: else ->
    atomic {
      if
      :: !taken -> taken = true
      :: else -> turn_waiters++; turn_handed -> turn_handed = false
      fi
    };
    do
    :: atomic { ready -> ready = WITHOUT_CLEARING_BEFORE_THE_CALL };
      atomic {
        count = (unread < BUFFER -> unread : BUFFER);
        unread = unread - count;
        received = received + count;
        ended = count == 0 && hung_up
      };
      if
      :: count != 0 || ended -> break
      :: else -> ready = ready && !WITHOUT_CLEARING_BEFORE_THE_CALL
      fi
    od;
    atomic {
      if
      :: count == BUFFER -> ready = ready || !WITHOUT_READING_ON_AFTER_A_FULL_READ
      :: else -> ready = ready || ended || reads_may_stop_early
      fi;
      if
      :: turn_waiters != 0 && !WITHOUT_PASSING_THE_TURN_ON -> turn_waiters--; turn_handed = true
      :: else -> taken = false
      fi
    }
  od
}

init { read_omitted(); atomic { run peer(); run poller(); run reader(); run reader() } }
