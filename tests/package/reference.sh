#!/bin/sh
# The API reference builds without a warning, has the comments of well-known names, and hides the internals.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
fail() { echo "$*" && exit 1; }

"$(dirname "$0")/../../scripts/reference" "$scratch" >/dev/null 2>"$scratch/warnings"
cd "$scratch"
! grep . warnings || fail "Doxygen warns"

# says PAGE WORDS
says() { sed 's/<[^>]*>//g' "$1.html" | grep -qF -e "$2" || fail "$1.html does not say: $2"; }

says index 'Goroutines'
says namespaceweft 'as a new goroutine'
says select_8hpp 'waits for the first of several things'            # a file's comment
says select_8hpp 'takes a std::optional&lt;T&gt;'                   # not taken for a tag
says classweft_1_1basic__chan 'Empty once the channel is closed'    # after a requires clause
says classweft_1_1mutex 'try_lock_for'                              # from a hidden base
says structweft_1_1metrics_1_1series 'of a counter or a gauge'      # at the end of a line
says classweft_1_1http_1_1router '"GET /users/{id}"    {id} is one' # laid out as written
! grep -o 'detail<' namespaces.html annotated.html || fail "a detail namespace is listed"
