// Sockets whose calls park the goroutine: TCP, UDP and Unix.
#pragma once

#include <weft/net/address.hpp>
#include <weft/net/buffer.hpp>
#include <weft/net/datagram.hpp>
#include <weft/net/socket.hpp>
#include <weft/net/stream.hpp>
#include <weft/wait_io.hpp>
