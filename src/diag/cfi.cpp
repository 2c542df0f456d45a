// Finding a function's entry in .eh_frame, and running its program up to an address. The formats are those of DWARF
// (section 6.4) and of the Linux Standard Base.
#include "diag/cfi.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace weft::diag {
namespace {

using place = register_rule::place;

// The .eh_frame_hdr of the object that holds `address`, or null.
const std::uint8_t* index_for(std::uintptr_t address) noexcept {
#ifdef DLFO_EH_SEGMENT_TYPE
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return nullptr;
  return static_cast<const std::uint8_t*>(found.dlfo_eh_frame);
#else
  // Before glibc 2.35 the only way takes the loader's lock, which is recursive.
  struct search {
    std::uintptr_t address;
    std::uintptr_t index;
  } wanted{address, 0};
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    search& state = *static_cast<search*>(data);
    bool holds = false;
    state.index = 0;
    for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      holds |= segment.p_type == PT_LOAD && state.address - start < segment.p_memsz;
      if (segment.p_type == PT_GNU_EH_FRAME) state.index = start;
    }
    return holds ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &wanted) != 0 ? reinterpret_cast<const std::uint8_t*>(wanted.index) : nullptr;
#endif
}

// The entry of the last function that starts at or before `address`, or null.
const std::uint8_t* entry_for(std::uintptr_t address) noexcept {
  constexpr std::uint8_t sorted_offsets = 0x3b;  // DW_EH_PE_datarel | DW_EH_PE_sdata4, as every linker writes
  const std::uint8_t* const index = index_for(address);
  if (index == nullptr || index[0] != 1 || index[3] != sorted_offsets) return nullptr;
  table_reader reader{index + 4};
  reader.pointer(index[1]);
  const std::size_t count = reader.pointer(index[2]);
  struct row {
    std::int32_t function;
    std::int32_t entry;
  };
  const std::span rows{reinterpret_cast<const row*>(reader.next), count};
  const auto offset = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(index));
  const auto after = std::ranges::partition_point(rows, [&](const row& each) { return each.function <= offset; });
  return after == rows.begin() ? nullptr : index + std::prev(after)->entry;
}

// What the entries of many functions share: DWARF's CIE.
struct common_entry {
  explicit common_entry(const std::uint8_t* start) noexcept {
    table_reader reader{start};
    const auto length = reader.fixed<std::uint32_t>();
    end = reader.next + length;
    reader.next += sizeof(std::uint32_t);
    const std::uint8_t version = reader.byte();
    const std::string_view letters{reinterpret_cast<const char*>(reader.next)};
    reader.next += letters.size() + 1;
    code_unit = reader.unsigned_number();
    data_unit = reader.signed_number();
    return_register = version == 1 ? reader.byte() : reader.unsigned_number();
    has_extra_data = letters.starts_with('z');
    is_signal_frame = letters.contains('S');
    if (has_extra_data) read_extra_data(letters, {reader.block()});
    program = reader.next;
  }

  void read_extra_data(std::string_view letters, table_reader data) noexcept {
    data.unsigned_number();
    for (const char letter : letters) {
      if (letter == 'R') address_encoding = data.byte();
      if (letter == 'P') data.pointer(data.byte());
      if (letter == 'L') ++data.next;
    }
  }

  const std::uint8_t* program;
  const std::uint8_t* end;
  std::uint64_t code_unit;
  std::int64_t data_unit;
  std::uint64_t return_register;
  std::uint8_t address_encoding = 0;
  bool has_extra_data;
  bool is_signal_frame;
};

class interpreter {
 public:
  interpreter(const common_entry& common, std::uintptr_t function, std::uintptr_t target) noexcept
      : common_(common), location_(function), target_(target) {
    rules_.function = function;
    rules_.is_signal_frame = common.is_signal_frame;
  }

  [[nodiscard]] std::optional<frame_rules> run(const std::uint8_t* program, const std::uint8_t* end) noexcept {
    if (!follow({common_.program}, common_.end)) return std::nullopt;
    initial_ = rules_;
    if (!follow({program}, end)) return std::nullopt;
    return rules_;
  }

 private:
  // The DW_CFA operations. The last three keep an operand in their low six bits.
  enum operation : std::uint8_t {
    nop = 0x00,
    set_loc,
    advance_loc1,
    advance_loc2,
    advance_loc4,
    offset_extended,
    restore_extended,
    undefined,
    same_value,
    in_register,
    remember_state,
    restore_state,
    def_cfa,
    def_cfa_register,
    def_cfa_offset,
    def_cfa_expression,
    expression,
    offset_extended_sf,
    def_cfa_sf,
    def_cfa_offset_sf,
    val_offset,
    val_offset_sf,
    val_expression,
    negate_ra_state = 0x2d,
    args_size = 0x2e,
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0,
  };

  [[nodiscard]] bool follow(table_reader reader, const std::uint8_t* end) noexcept {
    while (reader.next < end && location_ <= target_) {
      if (!step(reader)) return false;
    }
    return true;
  }

  // False for an operation that is not known.
  [[nodiscard]] bool step(table_reader& reader) noexcept {
    const std::uint8_t code = reader.byte();
    const std::uint8_t operand = code & 0x3fU;
    switch (code >= advance_loc ? code - operand : code) {
      case nop:
      case negate_ra_state: break;
      case args_size: reader.unsigned_number(); break;
      case set_loc: location_ = reader.pointer(common_.address_encoding); break;
      case advance_loc: location_ += operand * common_.code_unit; break;
      case advance_loc1: location_ += reader.byte() * common_.code_unit; break;
      case advance_loc2: location_ += reader.fixed<std::uint16_t>() * common_.code_unit; break;
      case advance_loc4: location_ += reader.fixed<std::uint32_t>() * common_.code_unit; break;
      case offset: change_register(offset_extended, operand, reader); break;
      case restore: change_register(restore_extended, operand, reader); break;
      case remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = rules_;
        break;
      case restore_state:
        if (depth_ == 0) return false;
        rules_ = remembered_[--depth_];
        break;
      case def_cfa:
      case def_cfa_sf:
        set_base_register(reader);
        rules_.base_offset = code == def_cfa ? plain_offset(reader) : reader.signed_number() * common_.data_unit;
        break;
      case def_cfa_register: set_base_register(reader); break;
      case def_cfa_offset: rules_.base_offset = plain_offset(reader); break;
      case def_cfa_offset_sf: rules_.base_offset = reader.signed_number() * common_.data_unit; break;
      case def_cfa_expression: rules_.base_expression = reader.block(); break;
      default:
        if (code > val_expression) return false;
        change_register(code, reader.unsigned_number(), reader);
    }
    return true;
  }

  [[nodiscard]] static std::int64_t plain_offset(table_reader& reader) noexcept {
    return static_cast<std::int64_t>(reader.unsigned_number());
  }

  void set_base_register(table_reader& reader) noexcept {
    rules_.base_register = reader.unsigned_number();
    rules_.base_expression = nullptr;
  }

  void change_register(std::uint8_t code, std::uint64_t number, table_reader& reader) noexcept {
    const auto which = number == fp_register ? &frame_rules::frame_pointer : &frame_rules::return_address;
    register_rule rule{.kind = place::elsewhere};
    switch (code) {
      case offset_extended: rule = {place::at_offset, plain_offset(reader) * common_.data_unit}; break;
      case offset_extended_sf: rule = {place::at_offset, reader.signed_number() * common_.data_unit}; break;
      case restore_extended: rule = initial_.*which; break;
      case undefined: rule.kind = place::undefined; break;
      case same_value: rule.kind = place::unchanged; break;
      case expression: rule = {place::at_expression, 0, reader.block()}; break;
      case val_expression: reader.block(); break;
      default: reader.unsigned_number();
    }
    if (number == fp_register || number == common_.return_register) rules_.*which = rule;
  }

  const common_entry& common_;
  std::uintptr_t location_;
  const std::uintptr_t target_;
  frame_rules rules_;
  frame_rules initial_;
  std::array<frame_rules, 4> remembered_;
  std::size_t depth_ = 0;
};

}  // namespace

std::uint64_t table_reader::unsigned_number() noexcept {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint8_t part = byte();
    value |= std::uint64_t{part & 0x7fU} << (shift % 64);
    if (part < 0x80) return value;
  }
}

std::int64_t table_reader::signed_number() noexcept {
  const std::uint8_t* const start = next;
  const std::uint64_t value = unsigned_number();
  const std::ptrdiff_t spare_bits = std::max<std::ptrdiff_t>(64 - 7 * (next - start), 0);
  return static_cast<std::int64_t>(value << spare_bits) >> spare_bits;
}

std::uintptr_t table_reader::pointer(std::uint8_t encoding) noexcept {
  const std::uintptr_t base = (encoding & 0x70U) == 0x10 ? reinterpret_cast<std::uintptr_t>(next) : 0;
  switch (encoding & 0x0fU) {
    case 0x01: return base + unsigned_number();
    case 0x02: return base + fixed<std::uint16_t>();
    case 0x03: return base + fixed<std::uint32_t>();
    case 0x09: return base + static_cast<std::uintptr_t>(signed_number());
    case 0x0a: return base + static_cast<std::uintptr_t>(fixed<std::int16_t>());
    case 0x0b: return base + static_cast<std::uintptr_t>(fixed<std::int32_t>());
    default: return base + fixed<std::uint64_t>();
  }
}

const std::uint8_t* table_reader::block() noexcept {
  const std::uint8_t* const start = next;
  const std::uint64_t length = unsigned_number();
  next += length;
  return start;
}

std::optional<frame_rules> rules_at(std::uintptr_t address) noexcept {
  table_reader reader{entry_for(address)};
  if (reader.next == nullptr) return std::nullopt;
  const auto length = reader.fixed<std::uint32_t>();
  const std::uint8_t* const start = reader.next;
  const common_entry common{start - reader.fixed<std::uint32_t>()};
  const std::uintptr_t function = reader.pointer(common.address_encoding);
  if (address - function >= reader.pointer(common.address_encoding & 0x0fU)) return std::nullopt;
  if (common.has_extra_data) reader.block();
  return interpreter{common, function, address}.run(reader.next, start + length);
}

}  // namespace weft::diag
