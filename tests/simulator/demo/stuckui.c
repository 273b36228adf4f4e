/* A window whose button handler waits for a slow job on a pool thread. Built, never run. */

static volatile int sink;

int WaitForJob(void) { return sink; }

int SlowJob(void) {
    sink = 5000;
    return sink;
}

int FinishJob(void) { return sink = 1; }

int JobCallback(void) {
    SlowJob();
    return FinishJob();
}

int OnButtonClick(void) {
    sink = 0;
    return WaitForJob();
}

int OnPaint(void) { return sink++; }

int WindowProc(int message) {
    if (message == 1)
        return OnButtonClick();
    return OnPaint();
}

int WinMain(void) {
    for (;;)
        WindowProc(sink);
}
