// What tch lacks: calling an ATen operator by name, seeing the kernels that a call reaches, and a limit on libtorch's memory.

#include <ATen/ScalarOps.h>
#include <ATen/SequenceNumber.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/Logging.h>
#include <torch/csrc/autograd/node.h>
#include <torch/library.h>

#include <atomic>

namespace {

// These two mirror `shim.rs`. A list is its length, followed by its items.
enum class Tag : int32_t { None, Tensor, Bool, Int, Float, Complex, Text, List, Error, OutOfMemory };

struct Item {
  Tag tag;
  int64_t integer = 0;
  double real = 0;
  double imaginary = 0;
  const void* pointer = nullptr;
};

using Sink = void (*)(void* context, const Item* item);

c10::Scalar scalar_of(const Item& item) {
  switch (item.tag) {
    case Tag::Bool: return item.integer != 0;
    case Tag::Int: return item.integer;
    case Tag::Float: return item.real;
    default: return c10::complex<double>(item.real, item.imaginary);
  }
}

c10::IValue read(const Item*& next, c10::TypePtr type) {
  const Item& item = *next++;
  if (auto optional = type->cast<c10::OptionalType>()) {
    if (item.tag == Tag::None) return {};
    type = optional->getElementType();
  }
  switch (item.tag) {
    case Tag::None:
      if (type->kind() == c10::TypeKind::DeviceObjType) return c10::Device(c10::kCPU);
      if (type->kind() == c10::TypeKind::TensorType) return at::Tensor();
      return c10::Layout::Strided;
    case Tag::Tensor: return *static_cast<const at::Tensor*>(item.pointer);
    case Tag::Text: return std::string(static_cast<const char*>(item.pointer), item.integer);
    case Tag::List: {
      auto element = type->expectRef<c10::ListType>().getElementType();
      c10::impl::GenericList list(element);
      for (int64_t i = 0; i < item.integer; i++) list.push_back(read(next, element));
      return list;
    }
    default: break;
  }
  if (type->kind() != c10::TypeKind::TensorType) return scalar_of(item);
  // A Python number has less say in type promotion than a 0-d tensor.
  at::Tensor wrapped = c10::scalar_to_tensor(scalar_of(item));
  wrapped.unsafeGetTensorImpl()->set_wrapped_number(true);
  return wrapped;
}

void write(const c10::IValue& value, Sink sink, void* context) {
  Item item{Tag::None};
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return write(tensor.item(), sink, context);
    // A zero tensor has no memory to read.
    item = {.tag = Tag::Tensor, .pointer = new at::Tensor(tensor._is_zerotensor() ? tensor.clone() : tensor)};
  } else if (value.isBool()) {
    item = {Tag::Bool, value.toBool()};
  } else if (value.isInt()) {
    item = {Tag::Int, value.toInt()};
  } else if (value.isDouble()) {
    item = {.tag = Tag::Float, .real = value.toDouble()};
  } else if (value.isComplexDouble()) {
    item = {.tag = Tag::Complex, .real = value.toComplexDouble().real(), .imaginary = value.toComplexDouble().imag()};
  } else if (value.isString()) {
    std::string_view text = value.toStringView();
    item = {.tag = Tag::Text, .integer = static_cast<int64_t>(text.size()), .pointer = text.data()};
  } else if (value.isList()) {
    item = {Tag::List, static_cast<int64_t>(value.toListRef().size())};
  }
  sink(context, &item);
  if (value.isList()) {
    for (const auto& element : value.toListRef()) write(element, sink, context);
  }
}

// No part of libtorch handles this key, which lies below autograd and above the kernels.
constexpr c10::DispatchKey kInterception = c10::DispatchKey::Fake;

// A call on its way to its kernel.
struct Intercepted {
  const c10::OperatorHandle& op;
  c10::DispatchKeySet keys;
  torch::jit::Stack& stack;
  bool has_run = false;
  std::exception_ptr error = nullptr;

  void run() {
    has_run = true;
    op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kInterception), &stack);
  }
};

using Handler = void (*)(void* context, const char* name, const char* overload, Intercepted* call);

struct Interception {
  Handler handler;
  void* context;
  c10::impl::LocalDispatchKeySet keys_before;
};

// A handler may begin an interception of its own.
thread_local std::vector<Interception> interceptions;

bool computes_on_dense_tensors(const c10::FunctionSchema& schema, const torch::jit::Stack& stack) {
  for (const auto& argument : schema.arguments()) {
    if (argument.alias_info() != nullptr && !argument.alias_info()->isWrite()) return false;
  }
  for (const auto& value : torch::jit::last(stack, schema.arguments().size())) {
    if (value.isTensor() && value.toTensor().defined() && value.toTensor().layout() != c10::kStrided) return false;
  }
  return true;
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  c10::impl::ExcludeDispatchKeyGuard unseen(kInterception);
  Intercepted call{op, keys, *stack};
  if (!interceptions.empty() && computes_on_dense_tensors(op.schema(), *stack)) {
    at::AutoDispatchBelowADInplaceOrView untracked;
    // An interception within this one turns autograd's keys on again.
    c10::AutoGradMode unrecorded(false);
    Interception current = interceptions.back();
    current.handler(current.context, op.schema().name().c_str(), op.schema().overload_name().c_str(), &call);
  }
  if (call.error) std::rethrow_exception(call.error);
  if (!call.has_run) call.run();
}

// Counts live bytes, and refuses to pass the limit before it allocates.
struct LimitedAllocator final : c10::Allocator {
  static constexpr size_t kHeader = 64;
  static inline std::atomic<size_t> live{0};
  static inline std::atomic<size_t> limit{SIZE_MAX};
  // tch passes on only the text of an error.
  static inline std::atomic<bool> has_refused{false};

  static void release(void* data) {
    if (data == nullptr) return;
    void* start = static_cast<char*>(data) - kHeader;
    live -= *static_cast<size_t*>(start);
    c10::free_cpu(start);
  }

  c10::DataPtr allocate(size_t bytes) override {
    bool fits = live <= limit && bytes <= limit - live;
    has_refused = !fits;
    TORCH_CHECK_WITH(OutOfMemoryError, fits, "a tensor of ", bytes,
                     " bytes would take the case past the memory limit of ", limit.load(), " bytes");
    void* data = nullptr;
    if (bytes > 0) {
      void* start = c10::alloc_cpu(bytes + kHeader);
      *static_cast<size_t*>(start) = bytes;
      live += bytes;
      data = static_cast<char*>(start) + kHeader;
    }
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
};

}  // namespace

extern "C" {

// Gives `sink` the results, or one error.
void tensorcert_call(const char* name, const char* overload, const Item* items, Sink sink, void* context) {
  auto fail = [&](Tag tag, std::string_view text) {
    Item item{.tag = tag, .integer = static_cast<int64_t>(text.size()), .pointer = text.data()};
    sink(context, &item);
  };
  try {
    auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
    std::vector<c10::IValue> stack;
    for (const auto& argument : op.schema().arguments()) stack.push_back(read(items, argument.type()));
    op.callBoxed(&stack);
    for (const auto& result : stack) write(result, sink, context);
  } catch (const c10::OutOfMemoryError& error) {
    LimitedAllocator::has_refused = false;
    fail(Tag::OutOfMemory, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    fail(Tag::Error, error.what_without_backtrace());
  } catch (const std::bad_alloc& error) {
    fail(Tag::OutOfMemory, error.what());
  } catch (const std::exception& error) {
    fail(Tag::Error, error.what());
  }
}

void tensorcert_begin_interception(Handler handler, void* context) {
  static torch::Library* registration = [] {
    auto library = new torch::Library(torch::Library::IMPL, "_", kInterception, __FILE__, __LINE__);
    library->fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
    return library;
  }();
  c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  interceptions.push_back({handler, context, keys});
  keys.included_ = keys.included_.add(kInterception);
  // It is at autograd's keys that an operator is replaced by those that define it.
  keys.excluded_ = c10::default_excluded_set;
  c10::impl::_force_tls_local_dispatch_key_set(keys);
}

void tensorcert_end_interception() {
  c10::impl::_force_tls_local_dispatch_key_set(interceptions.back().keys_before);
  interceptions.pop_back();
}

void tensorcert_intercepted_arguments(Intercepted* call, Sink sink, void* context) {
  for (const auto& value : torch::jit::last(call->stack, call->op.schema().arguments().size())) write(value, sink, context);
}

// Runs the kernel, and gives `sink` its results. An error is raised again once the handler has returned.
void tensorcert_proceed(Intercepted* call, Sink sink, void* context) {
  try {
    call->run();
    for (const auto& value : torch::jit::last(call->stack, call->op.schema().returns().size())) write(value, sink, context);
  } catch (const std::exception&) {
    call->error = std::current_exception();
    Item item{.tag = Tag::Error, .pointer = ""};
    sink(context, &item);
  }
}

void tensorcert_omit_backtraces() {
  c10::SetStackTraceFetcher(std::function<std::string()>([] { return std::string(); }));
}

uint64_t tensorcert_next_node() { return at::sequence_number::peek(); }

uint64_t tensorcert_running_node() {
  auto node = torch::autograd::get_current_node();
  return node ? node->sequence_nr() : UINT64_MAX;
}

bool tensorcert_take_memory_refusal() { return LimitedAllocator::has_refused.exchange(false); }

void tensorcert_limit_memory(size_t bytes) {
  static LimitedAllocator* allocator = new LimitedAllocator;
  c10::SetCPUAllocator(allocator, UINT8_MAX);
  LimitedAllocator::limit = bytes;
}

void tensorcert_default_to_double(bool enabled) {
  c10::set_default_dtype(enabled ? caffe2::TypeMeta::Make<double>() : caffe2::TypeMeta::Make<float>());
}

void tensorcert_enable_gradients(bool enabled) { c10::GradMode::set_enabled(enabled); }

int64_t tensorcert_scalar_type(const at::Tensor* tensor) {
  return static_cast<int64_t>(tensor->scalar_type());
}

int64_t tensorcert_storage_offset(const at::Tensor* tensor) { return tensor->storage_offset(); }

// A copy with memory, of autograd's zero tensor or a sparse one. Any other tensor stays itself.
at::Tensor* tensorcert_materialized(const at::Tensor* tensor) {
  try {
    if (tensor->_is_zerotensor()) return new at::Tensor(tensor->clone());
    return new at::Tensor(tensor->is_sparse() ? tensor->to_dense() : *tensor);
  } catch (const std::exception&) {
    return nullptr;
  }
}

const void* tensorcert_storage(const at::Tensor* tensor) {
  return tensor->has_storage() ? tensor->storage().unsafeGetStorageImpl() : static_cast<const void*>(tensor);
}
}
