// The optimizers' steps, each in one pass over a weight and its state. The numbers and formulas are
// those of kindling.backend.SgdStep, AdamStep and RmsPropStep. Operand 0 is the gradient, and
// operand 1 the weight. A kernel that ends in `_each` takes a list of contiguous f32 tensors.
#include "foreach.cuh"
#include "view.cuh"

template <class T, class Rule, class Element>
INLINE T decayed_gradient(const Rule& rule, Element at, T weight) {
  return at.get(0) * (T)rule.gradient_scale + weight * (T)rule.weight_decay;
}

struct Sgd {
  double gradient_scale, weight_decay, momentum, gain, nesterov, rate;

  template <class T, class Element>
  INLINE void update(Element at) const {
    T weight = at.get(1), direction = decayed_gradient(*this, at, weight);
    if (at.has(2)) {
      T velocity = at.get(2) * (T)momentum + direction * (T)gain;
      at.set(2, velocity);
      direction = nesterov != 0 ? direction + velocity * (T)momentum : velocity;
    }
    at.set(1, weight - direction * (T)rate);
  }
};

struct Adam {
  double gradient_scale, weight_decay, shrink, beta1, beta2, root_scale, epsilon, step_size;

  template <class T, class Element>
  INLINE void update(Element at) const {
    T weight = at.get(1), mean = at.get(2), square = at.get(3);
    T g = decayed_gradient(*this, at, weight);
    mean += (g - mean) * (T)(1 - beta1);
    square = square * (T)beta2 + g * g * (T)(1 - beta2);
    at.set(2, mean);
    at.set(3, square);
    T change = mean / (sqrt(square) * (T)root_scale + (T)epsilon) * (T)step_size;
    at.set(1, weight * (T)shrink - change);
  }
};

struct RmsProp {
  double gradient_scale, weight_decay, alpha, epsilon, momentum, rate;

  template <class T, class Element>
  INLINE void update(Element at) const {
    T weight = at.get(1), g = decayed_gradient(*this, at, weight);
    T variance = at.get(2) * (T)alpha + g * g * (T)(1 - alpha);
    at.set(2, variance);
    if (at.has(3)) {
      T mean = at.get(3) * (T)alpha + g * (T)(1 - alpha);
      at.set(3, mean);
      variance -= mean * mean;
      if (variance < 0) variance = 0;
    }
    T direction = g / (sqrt(variance) + (T)epsilon);
    if (at.has(4)) {
      direction += at.get(4) * (T)momentum;
      at.set(4, direction);
    }
    at.set(1, weight - direction * (T)rate);
  }
};

template <class Rule>
struct OneWeight {
  Rule rule;
  i64 count;
  View operands[OPERANDS];
};

// One position of operands of any dtype and layout.
template <class T>
struct ViewElement {
  const View (&operands)[OPERANDS];
  i64 position;

  INLINE bool has(int operand) const { return operands[operand].data != nullptr; }
  INLINE T get(int operand) const { return read<T>(operands[operand], position); }
  INLINE void set(int operand, T value) const { write(operands[operand], position, value); }
};

template <class T, class Rule>
INLINE void update_one(const OneWeight<Rule>& p) {
  FOR_EACH(i, p.count) p.rule.template update<T>(ViewElement<T>{p.operands, i});
}

template <class Rule>
struct ManyWeights {
  Rule rule;
  List list;
};

template <class Rule>
INLINE void update_each(const ManyWeights<Rule>& p) {
  Piece(p.list).each([&](ListElement at) { p.rule.template update<float>(at); });
}

#define OPTIMIZER_KERNELS(name, Rule)                                           \
  KERNEL(name##_f32, OneWeight<Rule>, THREADS) { update_one<float>(p); }  \
  KERNEL(name##_f64, OneWeight<Rule>, THREADS) { update_one<double>(p); } \
  KERNEL(name##_each, ManyWeights<Rule>, THREADS) { update_each(p); }

OPTIMIZER_KERNELS(sgd, Sgd)
OPTIMIZER_KERNELS(adam, Adam)
OPTIMIZER_KERNELS(rms_prop, RmsProp)
