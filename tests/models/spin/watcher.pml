/* The watcher's sleep in epoll: watch() in src/sched/worker.cpp, announce_timer(), poll_now() and src/poll/poller.cpp.
   Whenever it sleeps and nobody is on the way to tell it something, it has not been summoned, and the alarm is set to
   ring no later than the next timer. */
#define WITHOUT_FORGETTING_THE_ALARM (omitted == 1)
#define WITHOUT_FORGETTING_FIRST (omitted == 2) /* before it looks at the timers */
#define WITHOUT_ANNOUNCING_A_TIMER (omitted == 3)
#define WITHOUT_PASSING_ON_AN_EVENT (omitted == 4) /* that a running P's poll has used up */
#define WITHOUT_INTERRUPTING (omitted == 5)
#define WITHOUT_KEEPING_A_SOONER_ALARM (omitted == 6)
#include "omitted.inc"

#define NEVER 9
#define LAST 3
#define LEAD 1
#define has_event (timer_event || interrupted)

byte time = 0, next_timer = NEVER, later_timer = NEVER;
byte alarm_at = NEVER, rings_at = NEVER;
bool alarm_locked, watched, summoned, sleeps;
byte on_their_way;
/* The kernel's. Setting the timer descriptor withdraws an event that has not been collected. */
byte timerfd = NEVER;
bool timer_event, interrupted;

inline ring_if_due() {
  if :: timerfd <= time -> timerfd = NEVER; timer_event = true :: else fi
}

inline collect(used_up) {
  atomic { used_up = has_event; timer_event = false; interrupted = false }
}

inline wake_by(deadline) {
  if
  :: deadline < alarm_at || WITHOUT_KEEPING_A_SOONER_ALARM ->
    atomic { !alarm_locked -> alarm_locked = true };
    if
    :: deadline < alarm_at || WITHOUT_KEEPING_A_SOONER_ALARM ->
      atomic { alarm_at = deadline; if :: early = deadline :: deadline > time -> early = deadline - LEAD fi };
      if
      :: early < rings_at || WITHOUT_KEEPING_A_SOONER_ALARM ->
        rings_at = early;
        atomic { timerfd = early; early = 0; timer_event = false; ring_if_due() }
      :: else -> early = 0
      fi
    :: else
    fi;
    alarm_locked = false
  :: else
  fi
}

proctype watcher() {
  byte seen_time, deadline, early;
  bool rang_early, used_up;
  do
  :: watched = true;
    seen_time = time;
    if :: WITHOUT_FORGETTING_FIRST -> deadline = next_timer :: else fi;
    if
    :: rings_at <= seen_time && !WITHOUT_FORGETTING_THE_ALARM ->
      atomic { !alarm_locked -> rang_early = alarm_at > seen_time; rings_at = NEVER; alarm_at = NEVER }
    :: else
    fi;
    if :: !WITHOUT_FORGETTING_FIRST -> deadline = next_timer :: else fi;
    if
    :: deadline > seen_time && !summoned ->
      if
      :: rang_early && deadline - seen_time <= LEAD -> rang_early = false; has_event || time >= deadline
      :: else ->
        rang_early = false;
        wake_by(deadline);
        sleeps = true;
end:    atomic { has_event -> sleeps = false }
      fi;
      collect(used_up)
    :: else
    fi;
    /* With a P, it fires what is due, and comes back when it has run dry. */
    atomic {
      seen_time = 0; deadline = 0; used_up = false;
      if
      :: next_timer <= time -> next_timer = later_timer; later_timer = NEVER; watched = false; summoned = false
      :: next_timer > time && summoned -> watched = false; summoned = false
      :: else
      fi
    }
  od
}

proctype armer() {
  byte deadline, early;
  atomic {
    on_their_way++;
    select(deadline : 1 .. LAST);
    if
    :: deadline < next_timer -> later_timer = next_timer; next_timer = deadline
    :: else -> later_timer = deadline; deadline = NEVER
    fi
  };
  if :: deadline != NEVER && watched && !WITHOUT_ANNOUNCING_A_TIMER -> wake_by(deadline) :: else fi;
  atomic { on_their_way--; deadline = 0 }
}

proctype polling_processor() {
  bool used_up;
end:
  atomic { !watched -> on_their_way++ };
  collect(used_up);
  atomic { interrupted = interrupted || (used_up && watched && !WITHOUT_PASSING_ON_AN_EVENT); on_their_way-- }
}

/* It hands the watcher a P. */
proctype summoner() {
end:
  atomic { watched -> summoned = true; on_their_way++ };
  atomic { interrupted = interrupted || !WITHOUT_INTERRUPTING; on_their_way-- }
}

init {
  read_omitted();
  atomic {
    run watcher();
    run armer();
    if :: run armer() :: run polling_processor() :: run summoner() fi;
    if :: SIZE > 1 -> run polling_processor() :: else fi
  };
end:
  do
  :: atomic { time < LAST -> time++; ring_if_due() }
  :: atomic { sleeps && !has_event && on_their_way == 0 && (summoned || timerfd > next_timer) -> assert(false) }
  od
}
