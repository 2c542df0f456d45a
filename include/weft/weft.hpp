// All of weft::weft.
#pragma once

#include <weft/chan.hpp>
#include <weft/clock.hpp>
#include <weft/condition_variable.hpp>
#include <weft/context.hpp>
#include <weft/debug.hpp>
#include <weft/error.hpp>
#include <weft/file.hpp>
#include <weft/future.hpp>
#include <weft/goroutine.hpp>
#include <weft/io.hpp>
#include <weft/local.hpp>
#include <weft/mutex.hpp>
#include <weft/net.hpp>
#include <weft/once.hpp>
#include <weft/process.hpp>
#include <weft/select.hpp>
#include <weft/semaphore.hpp>
#include <weft/shared_mutex.hpp>
#include <weft/signal.hpp>
#include <weft/task_group.hpp>
#include <weft/thread.hpp>
#include <weft/timer.hpp>
#include <weft/wait_group.hpp>
