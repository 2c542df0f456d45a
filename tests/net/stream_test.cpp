// Streams: buffered reading, lines, read_all and copy.
#include <random>

#include "support/harness.hpp"
#include "support/text.hpp"

namespace weft_test {
namespace {

using weft::file;
using weft::io::buffered_reader;
using weft::io::read_all;

using streams = runtime_test;

template <class Stream>
constexpr bool is_full_stream = weft::io::reader<Stream> && weft::io::reader<Stream, weft::context> &&
                                weft::io::writer<Stream> && weft::io::writer<Stream, weft::context>;
static_assert(is_full_stream<const file> && is_full_stream<const weft::net::tcp_conn>);
static_assert(weft::io::reader<buffered_reader<file>, weft::context>);
static_assert(!weft::io::reader<buffered_reader<text_source>, weft::context> && !weft::io::writer<text_source>);

std::vector<std::string> lines_of(std::string_view text, std::size_t piece, std::size_t limit) {
  std::vector<std::string> lines;
  buffered_reader input{text_source{text, piece}, limit};
  for (auto line = input.read_line(); !line || *line; line = input.read_line()) {
    EXPECT_TRUE(line || line.error() == std::errc::message_size);
    lines.emplace_back(line ? **line : "(too long)");
  }
  return lines;
}

TEST_F(streams, lines_end_in_lf_crlf_or_nothing) {
  for (const std::size_t piece : {1U, 2U, 3U, 100U}) {
    EXPECT_THAT(lines_of("a\nbc\r\n\n\r\nd\re\nlast", piece, 10), ElementsAre("a", "bc", "", "", "d\re", "last"));
    EXPECT_THAT(lines_of("", piece, 10), ElementsAre());
    EXPECT_THAT(lines_of("abc\r\nabcd\nabcdefghijk\r\nok\nabc\r", piece, 3),
                ElementsAre("abc", "(too long)", "(too long)", "ok", "(too long)"));
    EXPECT_THAT(lines_of("\r\nx\n", piece, 0), ElementsAre("", "(too long)"));
  }
  EXPECT_MISUSE(buffered_reader{text_source{}, -1});
}

TEST_F(streams, lines_do_not_depend_on_how_the_text_arrives) {
  constexpr unsigned seed = 1;
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random{seed};
  for (const std::size_t limit : {4094U, 4095U, 4096U, 9000U}) {
    std::string text;
    std::vector<std::string> wanted;
    for (int i = 0; i < 60; ++i) {
      const std::string line(i % 2 == 0 ? limit - 2 + random() % 5 : random() % (2 * limit), char('a' + i % 26));
      text += line + (random() % 2 == 0 ? "\n" : "\r\n");
      wanted.push_back(line.size() > limit ? "(too long)" : line);
    }
    for (const std::size_t piece : {7U, 4096U, 100'000U}) EXPECT_TRUE(lines_of(text, piece, limit) == wanted);
  }
}

TEST_F(streams, an_endless_line_takes_bounded_memory) {
  const std::string text = std::string(4 << 20, 'x') + "\nnext";
  text_source source{text};
  buffered_reader input{source, 10'000};
  EXPECT_EQ(error_of(input.read_line()), std::errc::message_size);
  EXPECT_EQ(input.read_line().value(), "next");
  EXPECT_LE(source.largest_request, 10'002U);
}

TEST_F(streams, bytes_follow_lines) {
  const std::string body = numbered_text(50'000);
  const std::string text = "head\r\n" + body;
  buffered_reader input{text_source{text}};
  EXPECT_EQ(input.read_line().value(), "head");
  EXPECT_TRUE(read_all(input) == body);
}

TEST_F(streams, a_buffered_reader_fills_any_kind_of_byte) {
  buffered_reader input{text_source{"ab"}};
  std::vector<std::uint8_t> bytes(2);
  EXPECT_EQ(input.read(bytes), 2U);
  EXPECT_THAT(bytes, ElementsAre('a', 'b'));
}

TEST_F(streams, read_all_keeps_to_its_limit) {
  text_source fits{"12345", 2};
  text_source too_long = fits;
  EXPECT_EQ(read_all(fits, 5), "12345");
  EXPECT_EQ(error_of(read_all(too_long, 4)), std::errc::message_size);
}

ANY_CALLER_TEST(streams, giving_up_loses_no_part_of_a_line) {
  const auto ends = weft::make_pipe().value();
  buffered_reader input{ends.reader};
  ASSERT_TRUE(ends.writer.write("half "));
  expect_gives_up([&](const weft::context& ctx) { return error_of(input.read_line(ctx)); });
  ASSERT_TRUE(ends.writer.write("a line\nmore\n"));
  EXPECT_EQ(input.read_line().value(), "half a line");
  EXPECT_EQ(error_of(input.read_line(ended_context())), std::errc::operation_canceled);
  EXPECT_EQ(input.read_line().value(), "more");
}

ANY_CALLER_TEST(streams, copy_goes_to_the_end_or_the_first_error) {
  const std::string text = numbered_text(1 << 20);
  const auto ends = weft::make_pipe().value();
  const file full = file::open("/dev/full", O_WRONLY).value();
  expect_gives_up([&](const weft::context& ctx) { return error_of(weft::io::copy(ctx, full, ends.reader)); });
  const peer writer{[&] {
    text_source source{text};
    EXPECT_EQ(weft::io::copy(ends.writer, source), text.size());
    EXPECT_TRUE(ends.writer.close());
  }};
  EXPECT_TRUE(read_all(ends.reader) == text);
  text_source source{text};
  EXPECT_EQ(error_of(weft::io::copy(full, source)), std::errc::no_space_on_device);
}

}  // namespace
}  // namespace weft_test
