// An open-addressed table of pointers to entries, which are carved from the same mapping.
#include "profiling/sample_table.hpp"

#include <algorithm>
#include <array>

#include "os/memory.hpp"

namespace weft::profiling {
namespace {

constexpr std::size_t slot_count = std::size_t{1} << 17U;
constexpr std::size_t most_probes = 64;
constexpr std::size_t table_bytes = std::size_t{32} << 20U;

// Keys and values in turn, each after a byte with its length. What is longer is cut, and what does not fit left out.
class packed_labels {
 public:
  explicit packed_labels(const sched::goroutine* subject) noexcept {
    const sched::g_extras* const extras = subject != nullptr ? subject->own_extras() : nullptr;
    if (extras == nullptr) return;
    if (!extras->name.empty()) add(name_key, extras->name);
    if (extras->labels == nullptr) return;
    for (const debug::label& each : *extras->labels) add(each.key, each.value);
  }

  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data(), size_}; }

  [[nodiscard]] static std::vector<debug::label> unpack(std::string_view packed) {
    const auto next = [&packed] {
      const std::string_view text = packed.substr(1, static_cast<unsigned char>(packed.front()));
      packed.remove_prefix(1 + text.size());
      return std::string{text};
    };
    std::vector<debug::label> labels;
    while (!packed.empty()) labels.push_back({next(), next()});
    return labels;
  }

 private:
  void add(std::string_view key, std::string_view value) noexcept {
    constexpr std::size_t longest = 255;
    const std::array texts{key.substr(0, longest), value.substr(0, longest)};
    if (size_ + texts[0].size() + texts[1].size() + texts.size() > bytes_.size()) return;
    for (const std::string_view text : texts) {
      bytes_[size_++] = static_cast<char>(text.size());
      size_ += text.copy(bytes_.data() + size_, text.size());
    }
  }

  std::array<char, 1024> bytes_;
  std::size_t size_ = 0;
};

}  // namespace

// Its addresses and its labels follow it.
struct sample_table::entry {
  sums total;
  std::span<const std::uintptr_t> addresses;
  std::string_view labels;
  bool truncated;
};

sample_table::sample_table() noexcept
    : memory_(os::map(table_bytes, "a profile")), used_(slot_count * sizeof(std::atomic<entry*>)) {
  os::use_huge_pages(memory_, table_bytes, false);
}

sample_table::~sample_table() { os::unmap(memory_, table_bytes); }

std::span<std::atomic<sample_table::entry*>> sample_table::slots() const noexcept {
  return {reinterpret_cast<std::atomic<entry*>*>(memory_), slot_count};
}

sample_table::entry* sample_table::make_entry(const diag::trace& stack, std::string_view labels) noexcept {
  const std::size_t needed = sizeof(entry) + stack.addresses().size_bytes() + labels.size();
  const std::size_t bytes = (needed + alignof(entry) - 1) / alignof(entry) * alignof(entry);
  const std::size_t start = used_.fetch_add(bytes);
  if (start + bytes > table_bytes) return nullptr;
  auto* const addresses = reinterpret_cast<std::uintptr_t*>(memory_ + start + sizeof(entry));
  auto* const text = reinterpret_cast<char*>(std::ranges::copy(stack.addresses(), addresses).out);
  return ::new (memory_ + start) entry{.total = {},
                                       .addresses = {addresses, stack.size},
                                       .labels = {text, labels.copy(text, labels.size())},
                                       .truncated = stack.end == diag::trace::ending::truncated};
}

sample_table::sums& sample_table::sums_for(const diag::trace& stack, std::string_view labels) noexcept {
  const std::hash<std::string_view> hash;
  const std::size_t first = hash(diag::bytes_of(stack.addresses())) ^ hash(labels);
  entry* made = nullptr;
  for (std::size_t probe = 0; probe != most_probes; ++probe) {
    std::atomic<entry*>& slot = slots()[(first + probe) % slot_count];
    entry* found = slot.load();
    if (found == nullptr) {
      if (made == nullptr) made = make_entry(stack, labels);
      if (made == nullptr) break;
      if (slot.compare_exchange_strong(found, made)) return made->total;
    }
    if (found->labels == labels && std::ranges::equal(found->addresses, stack.addresses())) return found->total;
  }
  return lost_;
}

void sample_table::add(const diag::trace& stack, const sched::goroutine* subject, std::int64_t count,
                       std::int64_t time) noexcept {
  sums& total = sums_for(stack, packed_labels{subject}.view());
  total.count.fetch_add(count);
  total.time.fetch_add(time);
}

std::vector<debug::profile::sample> sample_table::samples(diag::inner_frames inner) const {
  const detail::race::hidden hidden;
  diag::stack_book book{inner};
  std::vector<debug::profile::sample> all;
  for (const std::atomic<entry*>& slot : slots()) {
    const entry* const each = slot.load();
    if (each == nullptr) continue;
    all.push_back({book.add(each->addresses, each->truncated),
                   packed_labels::unpack(each->labels),
                   {each->total.count.load(), each->total.time.load()}});
  }
  book.resolve();
  if (lost_.count.load() != 0) {
    auto lost = std::make_shared<debug::stack_trace>();
    lost->frames.emplace_back().function = "(samples that the profile had no room for)";
    all.push_back({std::move(lost), {}, {lost_.count.load(), lost_.time.load()}});
  }
  return all;
}

}  // namespace weft::profiling
