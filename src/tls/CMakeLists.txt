find_package(OpenSSL 3.0 QUIET)
weft_optional_library(tls DESCRIPTION "TLS connections for weft" NEEDS "OpenSSL 3 (on Debian: libssl-dev)"
                      IF OpenSSL_FOUND)
if(TARGET weft_tls)
  weft_link_dependency(weft_tls OpenSSL::SSL OpenSSL::Crypto FIND "OpenSSL 3.0" MODULES libssl libcrypto
                       DEBIAN libssl-dev)
endif()
