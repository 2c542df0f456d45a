/* The kernel's side of one futex. A sleep may also end for no reason, but not every time. */
byte word;
bool asleep[4];
byte false_wakes = 1;

inline futex_wait(self, expected, may_time_out) {
  atomic { asleep[self] = (word == expected || WITHOUT_COMPARING) };
  atomic {
    if
    :: !asleep[self]
    :: asleep[self] && false_wakes > 0 -> false_wakes--
    :: asleep[self] && may_time_out -> timed_out = true
    fi;
    asleep[self] = false
  }
}

inline futex_wake() {
  atomic {
    if
    :: asleep[0] -> asleep[0] = false
    :: asleep[1] -> asleep[1] = false
    :: asleep[2] -> asleep[2] = false
    :: asleep[3] -> asleep[3] = false
    :: else
    fi
  }
}

inline exchange(old, value) {
  atomic { old = word; word = value }
}
