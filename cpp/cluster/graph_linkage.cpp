#include "cluster/graph_linkage.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "structures/disjoint_sets.hpp"
#include "structures/min_heap.hpp"

namespace nearfield::cluster {
namespace {

constexpr size_t kMinHubLinks = 1024, kHubRatio = 16;
constexpr float kMissingLength = 2;

// An aggregate of edges to the cluster that now contains `row`, with its last computed length.
struct Link {
  float length;
  Index row;
  float weight;

  bool operator<(const Link& other) const { return length < other.length; }
};
using LinkHeap = structures::MinHeap<Link>;

// Each cluster stores its links in a heap and rebuilds the heap when it merges. The lengths in its
// neighbors' heaps become stale, and are validated when they reach the top.
//
// That would be quadratic for a hub that absorbs many small clusters in sequence, so a hub rebuilds
// only periodically. For linkages on means, which then move very little, this can reorder merges of
// nearly equal height. For linkages on edges the result is unchanged, because a partial link is a
// lower bound on the combined link.
//
// If missing edges count, the distances of large clusters differ from kMissingLength by less than
// float32 resolves. Link::length then holds 1 / (kMissingLength - distance), except between fully
// connected clusters under the complete linkage. Under the average linkage, Link::weight holds the
// sum of kMissingLength - length.
class Agglomeration {
 public:
  Agglomeration(Context& context, SparseView graph, Linkage linkage, MatrixView<double> means,
                bool counts_missing_edges)
      : linkage_(linkage),
        counts_missing_edges_(counts_missing_edges),
        means_(means),
        sets_(graph.rows()),
        clusters_(graph.rows()),
        gathered_indices_(graph.rows(), 0) {
    parallel_for(context, graph.rows(), 1024, [&](Chunk chunk) {
      for (size_t row = chunk.begin; row < chunk.end; ++row) {
        structures::ArrayList<Link> links;
        links.reserve(graph.length(row));
        for (Offset offset = graph.offsets[row]; offset < graph.offsets[row + 1]; ++offset) {
          const Index other = graph.indices[offset];
          links.push_back(make_link(Index(row), other, graph.values[offset]));
        }
        LinkHeap(std::move(links)).swap(clusters_[row].links);
      }
    });
    for (size_t row = 0; row < graph.rows(); ++row) enqueue_cluster(Index(row));
  }

  Merge merge_next() {
    while (queue_.size() > 0) {
      const QueueEntry entry = queue_.pop();
      Cluster& cluster = clusters_[entry.cluster];
      if (entry.version != cluster.version) continue;
      const Link top = cluster.links[0];
      const Index other = sets_.find(top.row);
      if (other == entry.cluster) {
        cluster.links.pop();
      } else if (const float length = compute_distance(entry.cluster, other);
                 length <= top.length * (1 + get_tolerance(entry.cluster, other))) {
        merge_clusters(entry.cluster, other);
        return {entry.cluster, other, to_height(length)};
      } else if (counts_missing_edges_ && add_update_cost(entry.cluster, other) >= cluster.size()) {
        // A full rebuild now costs no more than the single-link updates so far.
        gathered_.clear();
        gather_links(entry.cluster, entry.cluster);
        for (Link& link : gathered_) link.length = include_missing_edges(entry.cluster, link);
        replace_links(cluster);
      } else {
        if (top.weight > 0) cluster.deferred_links.push_back(top);
        cluster.links.replace(0, {length, other, 0});
      }
      enqueue_cluster(entry.cluster);
    }
    throw std::invalid_argument("graph must be connected");
  }

 private:
  struct Cluster {
    LinkHeap links;  // a link of weight 0 is a placeholder that triggers a distance update
    std::vector<Link> deferred_links;  // partial links that a placeholder represents
    size_t absorbed_link_count = 0;    // links absorbed since the last rebuild
    size_t update_cost = 0;            // cost of single-link updates since the last rebuild
    Index version = 0;
    size_t size() const { return links.size() + deferred_links.size(); }
  };
  struct QueueEntry {
    float length;
    Index size, cluster, version;  // ties prefer the smallest size, which limits tree depth
    bool operator<(const QueueEntry& other) const {
      return length < other.length || (length == other.length && size < other.size);
    }
  };

  bool uses_means() const { return linkage_ >= Linkage::centroid; }

  Link make_link(Index row, Index other, float length) {
    if (!counts_missing_edges_)
      return {uses_means() ? compute_mean_distance(row, other) : length, other, 1};
    const float weight = length >= kMissingLength       ? 1e-16f / std::min(length, 1e3f)
                         : linkage_ == Linkage::average ? kMissingLength - length
                                                        : 1;
    Link link{length, other, weight};
    link.length = include_missing_edges(row, link);
    return link;
  }

  // The priority of `link`, which combines the edges from `cluster` to the cluster link.row.
  float include_missing_edges(Index cluster, const Link& link) {
    const double pair_count = double(sets_.size(cluster)) * sets_.size(link.row);
    if (linkage_ == Linkage::complete && link.weight >= pair_count) return link.length;
    return static_cast<float>(pair_count / link.weight);
  }

  double to_height(float length) const {
    if (!counts_missing_edges_ || (linkage_ == Linkage::complete && length <= 1)) return length;
    return std::max(0.0, kMissingLength - 1.0 / length);
  }

  // Each merge into a hub changes its pair count with every neighbor. A tolerance limits the
  // updates of each link to a logarithmic number; it grows with the hub, whose updates cost more.
  float get_tolerance(Index a, Index b) const {
    const size_t link_count = std::max(clusters_[a].size(), clusters_[b].size());
    if (!counts_missing_edges_ || link_count <= kMinHubLinks) return 1e-6f;
    return std::min(3.0f, static_cast<float>(link_count) / (8 * kMinHubLinks));
  }

  template <class Visit>
  void for_each_link(Index cluster, Visit visit) const {
    std::for_each_n(clusters_[cluster].links.begin(), clusters_[cluster].links.size(), visit);
    std::ranges::for_each(clusters_[cluster].deferred_links, visit);
  }

  float compute_mean_distance(Index a, Index b) {
    const double squared_distance =
        std::transform_reduce(means_[a], means_[a] + means_.columns, means_[b], 0.0, std::plus(),
                              [](double x, double y) { return (x - y) * (x - y); });
    const double size_a = sets_.size(a), size_b = sets_.size(b);
    return static_cast<float>(std::sqrt(
        linkage_ == Linkage::ward ? 2 * size_a * size_b / (size_a + size_b) * squared_distance
                                  : squared_distance));
  }

  void combine_links(Link& combined, const Link& partial) const {
    if (partial.weight == 0) return;
    const float previous_length = combined.weight > 0 ? combined.length : partial.length;
    combined.weight += partial.weight;
    combined.length = linkage_ == Linkage::single ? std::min(previous_length, partial.length)
                      : linkage_ == Linkage::complete
                          ? std::max(previous_length, partial.length)
                          : previous_length + partial.weight / combined.weight *
                                                  (partial.length - previous_length);
  }

  float compute_distance(Index a, Index b) {
    if (uses_means()) return compute_mean_distance(a, b);
    if (clusters_[b].size() < clusters_[a].size()) std::swap(a, b);
    Link combined{0, b, 0};
    for_each_link(a, [&](const Link& link) {
      if (sets_.find(link.row) == b) combine_links(combined, link);
    });
    return counts_missing_edges_ ? include_missing_edges(a, combined) : combined.length;
  }

  void enqueue_cluster(Index cluster) {
    Cluster& state = clusters_[cluster];
    if (state.links.size() > 0)
      queue_.push({state.links[0].length, sets_.size(cluster), cluster, state.version});
  }

  void merge_clusters(Index target, Index source) {
    if (clusters_[target].size() < clusters_[source].size()) std::swap(target, source);
    const double fraction = double(sets_.size(source)) / (sets_.size(target) + sets_.size(source));
    for (size_t j = 0; uses_means() && j < means_.columns; ++j)
      means_[target][j] += fraction * (means_[source][j] - means_[target][j]);
    sets_.attach(source, target);

    Cluster &target_cluster = clusters_[target], &source_cluster = clusters_[source];
    target_cluster.absorbed_link_count += source_cluster.size();
    const bool is_hub =
        target_cluster.size() > kMinHubLinks + kHubRatio * target_cluster.absorbed_link_count;
    gathered_.clear();
    gather_links(source, target);
    if (!is_hub) gather_links(target, target);
    for (size_t i = 0; uses_means() && i < gathered_.size(); ++i) {
      if (i + 3 < gathered_.size()) prefetch(means_[gathered_[i + 3].row], means_.columns);
      gathered_[i].length = compute_mean_distance(target, gathered_[i].row);
    }
    if (counts_missing_edges_) {
      for (Link& link : gathered_) link.length = include_missing_edges(target, link);
    }
    if (is_hub) {
      for (const Link& link : gathered_) target_cluster.links.push(link);
    } else {
      replace_links(target_cluster);
    }
    LinkHeap().swap(source_cluster.links);
    source_cluster.deferred_links = std::vector<Link>();
    ++target_cluster.version, ++source_cluster.version;
    enqueue_cluster(target);
  }

  // Replaces the links of `cluster` by gathered_.
  void replace_links(Cluster& cluster) {
    structures::ArrayList<Link> links;
    links.reserve(gathered_.size());
    for (const Link& link : gathered_) links.push_back(link);
    LinkHeap(std::move(links)).swap(cluster.links);
    cluster.deferred_links = {}, cluster.absorbed_link_count = 0, cluster.update_cost = 0;
  }

  // Adds the cost of compute_distance() and of the heap operations. Returns the total.
  size_t add_update_cost(Index cluster, Index other) {
    constexpr size_t kHeapCost = 16;
    return clusters_[cluster].update_cost +=
           kHeapCost + std::min(clusters_[cluster].size(), clusters_[other].size());
  }

  // Adds the links of `cluster` to gathered_, combined into one per neighbor other than `self`.
  void gather_links(Index cluster, Index self) {
    for_each_link(cluster, [&](const Link& link) {
      const Index other = sets_.find(link.row);
      if (other == self || link.weight == 0) return;
      Index& index = gathered_indices_[other];
      if (size_t(index) >= gathered_.size() || gathered_[index].row != other) {
        index = Index(gathered_.size());
        gathered_.push_back({0, other, 0});
      }
      combine_links(gathered_[index], link);
    });
  }

  Linkage linkage_;
  bool counts_missing_edges_;
  MatrixView<double> means_;
  structures::DisjointSets sets_;
  std::vector<Cluster> clusters_;
  structures::MinHeap<QueueEntry> queue_;
  std::vector<Link> gathered_;
  Array<Index> gathered_indices_;  // into gathered_; valid only if that entry's row matches
};

}  // namespace

std::vector<Merge> compute_graph_linkage(Context& context, SparseView graph, Linkage linkage,
                                         MatrixView<double> means, bool counts_missing_edges) {
  Agglomeration agglomeration(context, graph, linkage, means, counts_missing_edges);
  std::vector<Merge> merges;
  while (merges.size() + 1 < graph.rows()) {
    merges.push_back(agglomeration.merge_next());
    if (merges.size() % 64 == 0)
      context.progress.report("linkage", double(merges.size()) / graph.rows());
  }
  context.progress.report("linkage", 1);
  return merges;
}

}  // namespace nearfield::cluster
