/* Stands in for ucrtbase.dll in the simulated traces: only the names matter. */

static volatile int sink;

int printf(void) { return sink++; }
int write_text(void) { return sink++; }
