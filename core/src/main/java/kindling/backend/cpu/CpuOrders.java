package kindling.backend.cpu;

import kindling.backend.Orders;

final class CpuOrders implements Orders {}
