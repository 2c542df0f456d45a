/* Which step a model leaves out; 0 for none. It is read at run time, so that one verifier serves for all. */
byte omitted;

inline read_omitted() {
  c_code { now.omitted = atoi(getenv("OMITTED")); }
}
