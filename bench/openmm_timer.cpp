/* Times OpenMM as a program that owns its coordinates would call it: setPositions(), then getState().
 *
 *   openmm-timer [--minimize | --states=FILE | --hold] PLUGINS SYSTEM COORDS SECONDS PLATFORM [PROPERTY=VALUE]...
 *
 * SYSTEM is plain System XML and COORDS plain XYZ, whose first frame gets fresh noise from call to call, as in
 * `erg bench`. With --minimize, LocalEnergyMinimizer comes between the two calls, and takes the frames in turn until
 * they or the seconds run out. With --states, each line of FILE is a state, as NAME=VALUE words, and a call loops over
 * them with setParameter() and getState(). With --hold, it prints "ready" once set up, measures after a line on
 * standard input, and stays until that ends, so that neither its start nor its exit disturbs another. Prints a line of
 * JSON. */
#include <OpenMM.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <iterator>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>

namespace
{

using Clock = std::chrono::steady_clock;
using Positions = std::vector<OpenMM::Vec3>;
using States = std::vector<std::map<std::string, double>>;

constexpr double NM_PER_ANGSTROM = 0.1;
constexpr double NOISE_NM = 5e-4; /* small enough for OpenMM to keep its neighbour list */
constexpr size_t VARIANTS = 16;
constexpr size_t MIN_CALLS = 3;
constexpr double WARM_UP_SHARE = 0.1;
constexpr double TOLERANCE = 10;
constexpr int WARM_UP_ITERATIONS = 3;
constexpr std::string_view MINIMIZE = "--minimize", STATES = "--states=", HOLD = "--hold";

enum Argument { PLUGINS = 1, SYSTEM, COORDS, SECONDS, PLATFORM, FIRST_PROPERTY };

std::ifstream open_file(const std::string &path)
{
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error("cannot open " + path);
    return file;
}

/* Empty at the end of the file. */
Positions read_frame(std::ifstream &file)
{
    auto end_line = [&file] { file.ignore(std::numeric_limits<std::streamsize>::max(), '\n'); };
    size_t atoms = 0;
    file >> atoms;
    end_line();
    Positions positions(atoms);
    for (OpenMM::Vec3 &position : positions) {
        std::string element;
        end_line();
        file >> element >> position[0] >> position[1] >> position[2];
        position *= NM_PER_ANGSTROM;
    }
    return file ? positions : Positions();
}

std::vector<Positions> with_noise(const Positions &positions)
{
    std::minstd_rand generator;
    std::uniform_real_distribution<double> shift(-NOISE_NM, NOISE_NM);
    std::vector<Positions> variants(VARIANTS, positions);
    for (Positions &variant : variants)
        for (OpenMM::Vec3 &position : variant)
            for (int axis = 0; axis < 3; axis++)
                position[axis] += shift(generator);
    return variants;
}

std::map<std::string, std::string> parse_assignments(const std::vector<std::string> &words)
{
    std::map<std::string, std::string> values;
    for (const std::string &word : words) {
        size_t equals = word.find('=');
        if (equals == std::string::npos)
            throw std::runtime_error(word + " is not NAME=VALUE");
        values[word.substr(0, equals)] = word.substr(equals + 1);
    }
    return values;
}

States read_states(const std::string &path)
{
    std::ifstream file = open_file(path);
    States states;
    for (std::string line; std::getline(file, line);) {
        std::istringstream words(line);
        states.emplace_back();
        for (const auto &[name, value] : parse_assignments({ std::istream_iterator<std::string>(words), {} }))
            states.back()[name] = std::stod(value);
    }
    return states;
}

/* The microseconds that each call took. */
std::vector<double> time_calls(OpenMM::Context &context, const std::vector<Positions> &variants, const States &states,
                               int outputs, double seconds)
{
    std::vector<double> latencies;
    Clock::time_point now = Clock::now();
    const auto deadline = now + std::chrono::duration<double>(seconds);
    while (now < deadline || latencies.size() < MIN_CALLS) {
        Clock::time_point before = now;
        context.setPositions(variants[latencies.size() % variants.size()]);
        for (const auto &state : states) {
            for (const auto &[name, value] : state)
                context.setParameter(name, value);
            context.getState(outputs);
        }
        now = Clock::now();
        latencies.push_back(std::chrono::duration<double, std::micro>(now - before).count());
    }
    return latencies;
}

std::string measure(OpenMM::Context &context, const std::vector<Positions> &variants, const States &states, int outputs,
                    double seconds)
{
    time_calls(context, variants, states, outputs, WARM_UP_SHARE * seconds);
    std::vector<double> latencies = time_calls(context, variants, states, outputs, seconds);
    std::sort(latencies.begin(), latencies.end());
    auto percentile = [&latencies](size_t n) { return std::to_string(latencies[latencies.size() * n / 100]); };
    const double rate = 1e6 * double(latencies.size()) / std::accumulate(latencies.begin(), latencies.end(), 0.0);
    return R"({"p50_us":)" + percentile(50) + R"(,"p99_us":)" + percentile(99) + R"(,"per_second":)" +
           std::to_string(rate) + "}";
}

std::string measure_minima(OpenMM::Context &context, Positions frame, std::ifstream &further, double seconds)
{
    context.setPositions(frame);
    OpenMM::LocalEnergyMinimizer::minimize(context, TOLERANCE, WARM_UP_ITERATIONS);
    std::string energies;
    double spent = 0;
    for (; !frame.empty() && spent < seconds; frame = read_frame(further)) {
        const Clock::time_point before = Clock::now();
        context.setPositions(frame);
        OpenMM::LocalEnergyMinimizer::minimize(context, TOLERANCE);
        const OpenMM::State minimum = context.getState(OpenMM::State::Energy | OpenMM::State::Positions);
        spent += std::chrono::duration<double>(Clock::now() - before).count();
        energies += (energies.empty() ? "" : ",") + std::to_string(minimum.getPotentialEnergy());
    }
    return R"({"seconds":)" + std::to_string(spent) + R"(,"energies":[)" + energies + "]}";
}

/* The first calls compile the kernels. */
void await_word(OpenMM::Context &context, const Positions &positions)
{
    context.setPositions(positions);
    context.getState(OpenMM::State::Energy);
    context.getState(OpenMM::State::Energy | OpenMM::State::Forces);
    std::cout << "ready" << std::endl;
    if (std::string line; !std::getline(std::cin, line))
        throw std::runtime_error("standard input ended before its line");
}

void run(int argc, char **argv, const std::string &option)
{
    OpenMM::Platform::loadPluginsFromDirectory(argv[PLUGINS]);
    std::ifstream xml = open_file(argv[SYSTEM]);
    std::unique_ptr<OpenMM::System> system(OpenMM::XmlSerializer::deserialize<OpenMM::System>(xml));
    OpenMM::VerletIntegrator unused(0.001);
    OpenMM::Context context(*system, unused, OpenMM::Platform::getPlatformByName(argv[PLATFORM]),
                            parse_assignments({ argv + FIRST_PROPERTY, argv + argc }));
    std::ifstream coordinates = open_file(argv[COORDS]);
    const Positions first = read_frame(coordinates);
    if (first.empty())
        throw std::runtime_error(std::string(argv[COORDS]) + " is not an XYZ file");
    double seconds = std::stod(argv[SECONDS]);
    if (option == MINIMIZE) {
        std::cout << measure_minima(context, first, coordinates, seconds) << '\n';
        return;
    }
    std::vector<Positions> variants = with_noise(first);
    const bool plain = option.empty() || option == HOLD;
    const States states = plain ? States(1) : read_states(option.substr(STATES.size()));
    if (option == HOLD)
        await_word(context, first);
    std::cout << R"({"energy":)" << measure(context, variants, states, OpenMM::State::Energy, seconds);
    if (plain)
        std::cout << R"(,"forces":)"
                  << measure(context, variants, states, OpenMM::State::Energy | OpenMM::State::Forces, seconds);
    std::cout << "}" << std::endl;
    if (option == HOLD)
        std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

} // namespace

int main(int argc, char **argv)
{
    const bool has_option =
        argc > 1 && (argv[1] == MINIMIZE || argv[1] == HOLD || std::string_view(argv[1]).rfind(STATES, 0) == 0);
    if (argc - has_option < FIRST_PROPERTY) {
        std::cerr << "usage: openmm-timer [--minimize | --states=FILE | --hold] PLUGINS SYSTEM COORDS SECONDS PLATFORM "
                     "[PROPERTY=VALUE]...\n";
        return 2;
    }
    try {
        run(argc - has_option, argv + has_option, has_option ? argv[1] : "");
    } catch (const std::exception &error) {
        std::cerr << "openmm-timer: " << error.what() << '\n';
        for (const std::string &failure : OpenMM::Platform::getPluginLoadFailures())
            std::cerr << failure << '\n';
        return 1;
    }
    return 0;
}
