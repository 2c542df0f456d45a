/* os::lock, in src/os/futex.*: it excludes, and no thread sleeps for ever. */
#define WITHOUT_COMPARING (omitted == 1)      /* the kernel's look at the word before a sleep */
#define WITHOUT_WAKING (omitted == 2)
#define WITHOUT_KEEPING_THE_MARK (omitted == 3) /* a woken thread takes the lock as `contended`, for those behind it */
#include "omitted.inc"
#include "futex.inc"

#define FREE 0
#define HELD 1
#define CONTENDED 2
byte inside;

proctype thread(byte self) {
  byte turns = 1 + SIZE, seen;
  bool timed_out;
  do
  :: turns == 0 -> break
  :: else ->
    if
    :: atomic { word == FREE -> word = HELD }  /* at once, or while spinning */
    :: true ->
      do
      :: exchange(seen, CONTENDED);
        if :: seen == FREE -> break :: else fi;
        futex_wait(self, CONTENDED, false);
        if :: atomic { WITHOUT_KEEPING_THE_MARK && word == FREE -> word = HELD }; break :: true fi
      od
    fi;
    inside++;
    assert(inside == 1);
    inside--;
    exchange(seen, FREE);
    if :: seen == CONTENDED && !WITHOUT_WAKING -> futex_wake() :: else fi;
    turns--
  od
}

init { read_omitted(); atomic { run thread(0); run thread(1); run thread(2) } }
