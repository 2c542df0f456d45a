// HTTP/1.1 servers and clients whose calls park the goroutine. Link weft::http.
#pragma once

#include <weft/http/body.hpp>
#include <weft/http/client.hpp>
#include <weft/http/error.hpp>
#include <weft/http/headers.hpp>
#include <weft/http/policy.hpp>
#include <weft/http/proxy.hpp>
#include <weft/http/query.hpp>
#include <weft/http/router.hpp>
#include <weft/http/server.hpp>
#include <weft/http/status.hpp>
#include <weft/http/upstream.hpp>
#include <weft/http/url.hpp>
