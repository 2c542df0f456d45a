/* Suspension by signal: src/preempt/suspend.cpp and retake.cpp. Goroutines, each on its own thread, share one P and
   a lock that weft does not know, such as malloc's. The signal may land between any two of their steps. All finish,
   and the P has one holder. An atomic block is a hold of the group's lock. */
#define WITHOUT_SPARING_THE_RUNTIME (omitted == 1) /* the handler does nothing inside it */
#define WITHOUT_RETAKING (omitted == 2)            /* from a thread that blocks on a suspended one's lock */
#define WITHOUT_RELEASING (omitted == 3)           /* the suspended, when that happens inside the runtime */
#define WITHOUT_RESUMING (omitted == 4)            /* before a P goes idle */
#define WITHOUT_RINGING (omitted == 5)
#include "omitted.inc"

#define THREADS 3
#define NOBODY THREADS

byte holder = 0, signals_left = 1 + SIZE, each;
bool started[THREADS], armed[THREADS], in_runtime[THREADS], blocked[THREADS], suspended[THREADS], rung[THREADS];
bool foreign_locked, uses_processor;

#define others_wait (!started[1] || !started[2] || suspended[0] || suspended[1] || suspended[2])
#define is_stuck(thread) (thread != NOBODY && blocked[thread] && foreign_locked)

inline resume(thread) {
  suspended[thread] && !(WITHOUT_RESUMING && leaving) ->
  suspended[thread] = false; holder = thread; rung[thread] = !WITHOUT_RINGING
}

/* Any choice among the waiting will do. */
inline pass_on(leaving_for_good) {
  assert(!uses_processor);
  leaving = leaving_for_good;
  if
  :: !started[1] -> started[1] = true; holder = 1
  :: started[1] && !started[2] -> started[2] = true; holder = 2
  :: resume(0)
  :: resume(1)
  :: resume(2)
  :: else -> holder = NOBODY
  fi;
  leaving = false
}

inline take_signal() {
  atomic {
    if
    :: armed[self] ->
      armed[self] = false;
      if
      :: in_runtime[self] && !WITHOUT_SPARING_THE_RUNTIME
      :: else ->
        if
        :: holder == NOBODY -> holder = self
        :: holder == self && !others_wait
        :: else ->
          if :: holder == self -> pass_on(false) :: else fi;
          suspended[self] = true;
          rung[self] -> rung[self] = false
        fi
      fi
    :: true
    fi
  }
}

inline use_foreign_lock() {
  blocked[self] = true;
  atomic { !foreign_locked -> foreign_locked = true; blocked[self] = false };
  take_signal();
  foreign_locked = false
}

proctype goroutine(byte self) {
  bool leaving;
  started[self];
  take_signal();
  use_foreign_lock();
  /* A weft call, in which a value's move may allocate. */
  atomic { in_runtime[self] = true; uses_processor = uses_processor || holder == self };
  take_signal();
  if :: use_foreign_lock() :: true fi;
  atomic { in_runtime[self] = false; uses_processor = uses_processor && holder != self };
  take_signal();
  atomic { if :: holder == self -> pass_on(true) :: else fi }
}

init {
  bool leaving;
  read_omitted();
  atomic { started[0] = true; run goroutine(0); run goroutine(1); run goroutine(2) };
  /* The monitor. */
end:
  do
  :: atomic { signals_left > 0 && holder != NOBODY -> signals_left--; armed[holder] = true }
  :: atomic {
      is_stuck(holder) && !in_runtime[holder] && others_wait && !WITHOUT_RETAKING ->
      armed[holder] = true; pass_on(false)
    }
  :: atomic {
      is_stuck(holder) && in_runtime[holder] && (suspended[0] || suspended[1] || suspended[2]) && !WITHOUT_RELEASING ->
      for (each : 0 .. THREADS - 1) { rung[each] = rung[each] || suspended[each]; suspended[each] = false }
    }
  od
}
