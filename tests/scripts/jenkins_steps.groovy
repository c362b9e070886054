// Runs a Jenkinsfile against stubs of its steps, and prints the build's result last.
// `sh`, git and the stashes are real. Someone pushes to the repository after each checkout.
import groovy.json.JsonSlurperClassic
import java.nio.file.FileSystems

abstract class Steps extends Script {
    static File home
    static String venv
    static List<String> labels

    File workspace
    Map<String, String> variables = new HashMap<>(System.getenv())
    Map env = [BUILD_TAG: 'jenkins-nightly-1']
    File scm = new File(home, 'repository')
    String result = 'SUCCESS'
    boolean hasTimeout = false

    def stage(String name, Closure body) { body() }

    def parallel(Map<String, Closure> branches) { branches.values()*.call() }

    def timeout(Map limit, Closure body) {
        assert limit.time > 0 && java.util.concurrent.TimeUnit.valueOf(limit.unit)
        hasTimeout = true
        try { body() } finally { hasTimeout = false }
    }

    def node(String expression, Closure body) {
        if (!labels.containsAll(expression.split(' && ') as List)) {
            assert hasTimeout: "it would wait for ever for $expression"
            error 'Timeout has been exceeded'
        }
        workspace = new File(home, "agent-${UUID.randomUUID()}")
        workspace.mkdir()
        try { body() } finally { workspace = null }
    }

    def catchError(Map settings, Closure body) {
        try { body() } catch (IOException failure) {
            println failure.message
            result = settings.buildResult
        }
    }

    def error(String message) { throw new IOException(message) }

    def withEnv(List<String> settings, Closure body) {
        def before = new HashMap<>(variables)
        settings.collect { it.split('=', 2) as List }.each { name, value ->
            if (name.startsWith('PATH+')) variables.PATH = value + ':' + variables.PATH
            else variables[name] = value
        }
        try { body() } finally { variables = before }
    }

    String pwd() { workspace.path }

    def deleteDir() { assert workspace.deleteDir() && workspace.mkdir() }

    def checkout(File repository) {
        sh "git clone --quiet '$repository' . && cd '$repository' && echo '# Pushed.' >> matrix.yaml"
        sh "git -C '$repository' -c user.name=test -c user.email=test@example.invalid commit -qam Push"
    }

    def sh(String script) { sh(script: script) }

    def sh(Map step) {
        // The tests' own virtual environment has crossload already.
        def script = step.script.startsWith('python3 -m venv .venv ') ? "ln -s '$venv' .venv" : step.script
        def builder = new ProcessBuilder('sh', '-ec', script.toString()).directory(workspace)
        builder.environment().putAll(variables)
        def process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start()
        def output = process.inputStream.text
        def status = process.waitFor()
        if (!step.returnStdout) print output
        if (step.returnStatus) return status
        if (status) error "script returned exit code $status"
        step.returnStdout ? output : null
    }

    def readJSON(Map step) { new JsonSlurperClassic().parseText(step.text) }

    def stash(Map step) { copy(workspace, step.includes, new File(home, "stashes/$step.name")) }

    def unstash(String name) { copy(new File(home, "stashes/$name"), '**', workspace) }

    def archiveArtifacts(String includes) { copy(workspace, includes, new File(home, 'archive')) }

    def junit(String path) {
        def report = new XmlSlurper().parse(new File(workspace, path))
        if (report.'**'.any { it.name() in ['failure', 'error'] }) result = 'UNSTABLE'
    }

    /** As in Jenkins, it is an error that nothing matches. */
    private void copy(File from, String includes, File to) {
        def glob = FileSystems.default.getPathMatcher("glob:{${includes.replace(', ', ',')}}")
        def paths = []
        if (from.exists()) {
            java.nio.file.Files.walk(from.toPath()).iterator().each { paths << from.toPath().relativize(it) }
        }
        paths = paths.findAll { glob.matches(it) && new File(from, "$it").file }
        if (!paths) error "nothing in $from matches $includes"
        paths.each {
            def target = new File(to, "$it")
            target.parentFile.mkdirs()
            target.bytes = new File(from, "$it").bytes
        }
    }
}

Steps.home = new File(args[1])
Steps.venv = args[2]
Steps.labels = args[3].split(',') as List
def configuration = new org.codehaus.groovy.control.CompilerConfiguration(scriptBaseClass: 'Steps')
def build = new GroovyShell(Steps.classLoader, new Binding(), configuration).parse(new File(args[0]))
try {
    build.run()
} catch (IOException failure) {
    println failure.message
    build.result = 'FAILURE'
}
println build.result
