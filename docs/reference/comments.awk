# Doxygen's input filter. It turns a header's plain comments into Doxygen's, in which their text stays text.

# Escapes what Doxygen would take for a command, a tag or emphasis, except between backticks.
function escaped(text,    pieces, count, i, joined) {
  count = split(text, pieces, "`")
  for (i = 1; i <= count; ++i) {
    if (i % 2) {
      gsub(/[\\@#%<>&*_]/, "\\\\&", pieces[i])
      gsub(/"/, "\\&quot;", pieces[i])
    }
    joined = joined (i > 1 ? "`" : "") pieces[i]
  }
  return joined
}

function convert(line,    indented, at, code) {
  # Lines that are indented inside a comment become a block of Markdown code.
  indented = line ~ /^ *\/\/   /
  if (indented != in_block) print "///"
  in_block = indented

  at = match(line, /(^| )\/\/( |$)/)
  if (indented) {
    sub(/ *\/\//, "///  ", line)
  } else if (at && line !~ /\/\/ (namespace|NOLINT|clang-format)/) {
    code = substr(line, 1, at - 1)
    line = (code ~ /[^ ]/ ? code " ///< " : "/// ") escaped(substr(line, at + RLENGTH))
  }
  print line
}

# A base in `detail` is hidden, so its public calls are shown as the class's own.
function inherit(    command, line) {
  command = "sed -n '/^class " base " /,/^ pr/ { /^  /p }' include/weft/*.hpp"
  while ((command | getline line) > 0) if (!index(line, base)) convert(line)
  close(command)
  base = ""
}

NR == 1 { print "/// \\file" }
/^template <>$/ { exit }  # the standard library's templates are specialised last
/^ +requires [a-z]/ { sub(/requires .*/, "requires(" substr($0, index($0, "requires") + 9) ")") }  # or Doxygen is lost
match($0, / : public detail::[a-z_]+/) {
  base = substr($0, RSTART + 18, RLENGTH - 18)
  $0 = substr($0, 1, RSTART) "{"
}
base && /^( pr|};)/ { inherit() }
{ convert($0) }
