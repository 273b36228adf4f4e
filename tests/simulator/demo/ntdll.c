/* Stands in for ntdll.dll in the simulated traces: only the names matter. */

static volatile int sink;

int RtlUserThreadStart(void) { return sink++; }
int TppWorkerThread(void) { return sink++; }
int TpPostWork(void) { return sink++; }
int ZwWaitForSingleObject(void) { return sink++; }
int ZwDelayExecution(void) { return sink++; }
int ZwSetEvent(void) { return sink++; }
int ZwWaitForWorkViaWorkerFactory(void) { return sink++; }
int ZwWriteFile(void) { return sink++; }
