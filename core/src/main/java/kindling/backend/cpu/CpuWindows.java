package kindling.backend.cpu;

import kindling.backend.Windows;

final class CpuWindows implements Windows {}
