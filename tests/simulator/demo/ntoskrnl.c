/* Stands in for ntoskrnl.exe in the simulated traces: only the names matter. */

static volatile int sink;

int KiIdleLoop(void) { return sink++; }
int KiSwapContext(void) { return sink++; }
int KiSystemServiceCopyEnd(void) { return sink++; }
int KeWaitForSingleObject(void) { return sink++; }
int NtWaitForSingleObject(void) { return sink++; }
int KeDelayExecutionThread(void) { return sink++; }
int NtDelayExecution(void) { return sink++; }
int KeSetEvent(void) { return sink++; }
int NtSetEvent(void) { return sink++; }
int KiReadyThread(void) { return sink++; }
int KiRetireDpcList(void) { return sink++; }
int KiTimerExpiration(void) { return sink++; }
int KeRemoveQueueEx(void) { return sink++; }
int NtWaitForWorkViaWorkerFactory(void) { return sink++; }
int NtReleaseWorkerFactoryWorker(void) { return sink++; }
int NtWriteFile(void) { return sink++; }
int IopfCompleteRequest(void) { return sink++; }
int KiInterruptDispatch(void) { return sink++; }
