package kindling.backend;

/** The kernels whose results depend on the order along an axis: scans and sorts. */
public interface Orders {}
