#!/bin/sh
# Usage: test.sh WORDCOUNT
# Holds wordcount's counts equal to a coreutils pipeline's, on real text and on awkward files.
set -eu
export LC_ALL=C

wordcount=$1
sources=$(dirname "$0")/../../include
scratch=$(mktemp -d)
trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
tree=$scratch/tree

fail() {
  echo "FAILED: $*" >&2
  cat "$scratch/err" >&2
  exit 1
}

# Root reads any file, unless it gives up the right to.
unprivileged=
if [ "$(id -u)" -eq 0 ]; then
  unprivileged="setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search"
fi

# expect_status STATUS ARGUMENT...: runs wordcount with few descriptors, leaving its output in out and err.
# The limit leaves room for those that ctest passes on, and for the pipe with which UBSan probes memory.
expect_status() {
  wanted=$1
  shift
  status=0
  $unprivileged prlimit --nofile=20 "$wordcount" "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
  [ "$status" -eq "$wanted" ] || fail "wordcount $* exited with $status, not $wanted"
}

# expect_line FILE PATTERN
expect_line() {
  grep -q -- "$2" "$scratch/$1" || fail "no line of std$1 matches: $2"
}

# expect_counts DIRECTORY TOP: the most frequent words, their counts and their order are the pipeline's.
expect_counts() {
  # shellcheck disable=SC2016 # the inner shell expands it
  $unprivileged find -H "$1" -type f -readable -exec sh -c 'for file; do cat "$file"; echo; done' sh {} + 2>/dev/null |
    tr -cs 'A-Za-z' '\n' | tr '[:upper:]' '[:lower:]' | sed '/^$/d' | sort | uniq -c |
    sort -k1,1nr -k2,2 | sed -n "1,$2s/^ *//p" >"$scratch/expected"
  expect_status 0 -n "$2" "$1"
  sed '/^$/,$d; s/^ *//' "$scratch/out" | cmp - "$scratch/expected" || fail "the top $2 of $1 differ"
}

mkdir -p "$tree/many" "$tree/locked" "$tree/$(seq -s / 40)" "$scratch/nothing"
cp -R "$sources" "$tree/real text"
echo 'At the Bottom' >"$tree/$(seq -s / 40)/deep"
: >"$tree/empty"
printf 'no newline at the end' >"$tree/-odd
name"
printf 'caf\303\251 @AZ[ `az{ \301\341nul\000byte seven77 abcdefg abcdefgh abcdefghi' >"$tree/edges"
head -c 300000 "$wordcount" >"$tree/binary"
# More files than the walk runs ahead, and enough distinct words to grow the tables.
seq 30000 | tr 0-9 a-j | split -l 50 - "$tree/many/"
# Words that end at, start at, cross and span the borders of 64 KiB chunks.
for length in 65531 65532 65535 65536; do
  { head -c $length /dev/zero; printf 'Word'; } >"$tree/ends$length"
  { head -c $length /dev/zero; printf 'Word more'; } >"$tree/crosses$length"
done
head -c 200000 /dev/zero | tr '\0' X >"$tree/one word"
mkfifo "$tree/fifo"
ln -s . "$tree/loop"
ln -s self "$tree/self"
ln -s edges "$tree/file link"
ln -s /dev/zero "$tree/device link"
ln -s tree "$scratch/link"
echo secret | tee "$tree/unreadable" >"$tree/locked/file"
chmod 0 "$tree/unreadable" "$tree/locked"

expect_counts "$tree" 1000000
expect_line err "skipping '$tree/unreadable': Permission denied"
expect_line err "skipping '$tree/locked': Permission denied"
expect_line out '^skipped: *2$'
expect_line out "^words: .*($(wc -l <"$scratch/expected") distinct)"
for counter in time goroutines switches steals threads; do
  expect_line out "^$counter: *[0-9]"
done

expect_counts "$scratch/link" 7
expect_counts "$scratch/nothing" 7
expect_line out '^words: *0 '

expect_status 1 "$scratch/missing"
expect_line err "cannot read directory '$scratch/missing': No such file or directory"
expect_status 1 "$tree/edges"
expect_line err 'Not a directory'
expect_status 1 "$tree/locked"
expect_status 2 -n -1 "$tree"
expect_status 2 -n
expect_status 2 --frobnicate
expect_status 2 "$tree" "$tree"
expect_line err '^usage: '
