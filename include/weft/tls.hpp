// TLS streams whose calls park the goroutine. Link weft::tls.
#pragma once

#include <weft/tls/certificate.hpp>
#include <weft/tls/config.hpp>
#include <weft/tls/conn.hpp>
#include <weft/tls/error.hpp>
#include <weft/tls/listener.hpp>
