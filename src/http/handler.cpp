// Composing handlers.
#include <weft/http/handler.hpp>

namespace weft::http {

handler wrap(const middleware& outer, const handler& inner) {
  return [outer, inner](request& in, response_writer& out) { outer(in, out, inner); };
}

}  // namespace weft::http
